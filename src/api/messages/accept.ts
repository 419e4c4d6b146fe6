/** Stores a submit from the broker, either as it arrives or after it was deferred. */
import { setTimeout as sleep } from 'node:timers/promises';
import type { Delivery } from '../../broker/broker.js';
import type { Operations, Submission } from '../../operations/operations.js';
import { replyTo } from '../../operations/submit/follow-ups.js';
import { RaincheckError } from '../../protocol/errors.js';
import type { SubmitMessage } from './envelope.js';

const RETRY_MS = 500;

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

/** With `isKeyGenerated`, the key is not the sender's, so a used key only means that this message is a redelivery. */
export function accept(
  operations: Operations,
  submission: Submission,
  isKeyGenerated: boolean,
  signal: AbortSignal,
): Promise<void> {
  return retryWhileUnavailable(signal, async () => {
    try {
      await operations.submitter.accept(submission);
    } catch (error) {
      if (isKeyGenerated && hasCode(error, 'already_processed')) return;
      // The write may have committed and only its reply been lost, so the retry must accept an existing id.
      if (hasCode(error, 'unavailable')) submission.ifExists ??= 'share';
      throw error;
    }
  });
}

/** Repeats a step while the store is unavailable, until `signal` aborts. */
export async function retryWhileUnavailable<Value>(signal: AbortSignal, step: () => Promise<Value>): Promise<Value> {
  for (;;) {
    signal.throwIfAborted();
    try {
      return await step();
    } catch (error) {
      if (!hasCode(error, 'unavailable')) throw error;
    }
    await sleep(RETRY_MS);
  }
}
