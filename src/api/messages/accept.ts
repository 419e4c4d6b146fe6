/** The steps that a broker's message takes into the store, whether straight from the broker or after it was deferred. */
import { setTimeout as sleep } from 'node:timers/promises';
import type { Delivery } from '../../broker/broker.js';
import type { Operations, Submission } from '../../operations/operations.js';
import { replyTo } from '../../operations/submit/follow-ups.js';
import { RaincheckError } from '../../protocol/errors.js';
import type { SubmitMessage } from './envelope.js';

const AGAIN_MS = 500;

export function hasCode(error: unknown, code: RaincheckError['code']): error is RaincheckError {
  return error instanceof RaincheckError && error.code === code;
}

export async function prepare(
  operations: Operations,
  { caller, task, input, options }: SubmitMessage,
  delivery: Pick<Delivery, 'replyTo' | 'redelivered'>,
): Promise<Submission> {
  const submission = await operations.submitter.prepare(caller, task, input, options);
  const mayRunTwice = delivery.redelivered && !(submission.key ?? submission.sender ?? submission.ifExists);
  if (mayRunTwice && operations.catalog.find(task).policy.guarantee === 'at-most-once') {
    throw new RaincheckError(
      'conflict',
      `Task "${task}" is at-most-once, and this message has no id and was delivered before, so it may have run. ` +
        'Give each message a message_id or an idempotencyKey.',
    );
  }
  if (delivery.replyTo) submission.followUps = [...(submission.followUps ?? []), replyTo(submission, delivery.replyTo)];
  return submission;
}

/** With `isKeyOurs`, a spent key means only that this same message was accepted before. */
export function accept(
  operations: Operations,
  submission: Submission,
  isKeyOurs: boolean,
  signal: AbortSignal,
): Promise<void> {
  return outlastOutage(signal, async () => {
    try {
      await operations.submitter.accept(submission);
    } catch (error) {
      if (isKeyOurs && hasCode(error, 'already_processed')) return;
      // Only the answer may have been lost, so the next try has to know its own id.
      if (hasCode(error, 'unavailable')) submission.ifExists ??= 'share';
      throw error;
    }
  });
}

/** Repeats a step while the store is unavailable, until `signal` aborts. */
export async function outlastOutage<Value>(signal: AbortSignal, step: () => Promise<Value>): Promise<Value> {
  for (;;) {
    signal.throwIfAborted();
    try {
      return await step();
    } catch (error) {
      if (!hasCode(error, 'unavailable')) throw error;
    }
    await sleep(AGAIN_MS);
  }
}
