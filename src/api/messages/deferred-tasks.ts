/** The built-in tasks that accept a deferred submit once that is possible, or refuse it when its wait runs out. */
import { setTimeout as sleep } from 'node:timers/promises';
import type { FollowUpInput } from '../../lifecycle/follow-up-input.js';
import type { Operations, Submission } from '../../operations/operations.js';
import { DEFERRAL_END_TASK, type DeferredSubmit, deferredTask } from '../../operations/submit/deferred-submits.js';
import { callBack, OUTCOME_TASK, publishOutcome } from '../../operations/submit/follow-ups.js';
import { formatDuration } from '../../protocol/duration.js';
import { RaincheckError } from '../../protocol/errors.js';
import type { OperationError } from '../../protocol/wire.js';
import type { Context } from '../../task/context.js';
import { builtInTask, type Task } from '../../task/task.js';
import { TaskError } from '../../task/task-error.js';
import { accept, hasCode, prepare, retryWhileUnavailable } from './accept.js';
import { readMessage } from './read.js';
import type { Refusals } from './refusals.js';

const FIRST_PAUSE_MS = 5;
const LONGEST_PAUSE_MS = 500;

export function deferredTasks(operations: Operations, refusals: Refusals): Task[] {
  const resume = (submit: DeferredSubmit, ctx: Context): Promise<void> =>
    acceptInTurn(operations, submit, ctx).catch((cause: unknown) => {
      ctx.signal.throwIfAborted();
      const { code, message } = refusals.toPublicError(cause);
      throw new TaskError(code, message);
    });
  return [
    ...operations.catalog.offered.map(({ name }) => builtInTask(deferredTask(name), resume)),
    builtInTask(DEFERRAL_END_TASK, async ({ cause }: FollowUpInput, { signal }) => {
      if (cause.status !== 'succeeded') return refuse(operations, refusals, cause.id, signal);
      // Pass `finishedAt`, because the same message may since have been deferred again under this id.
      await retryWhileUnavailable(signal, () => operations.deferred.remove(cause.id, cause.finishedAt));
    }),
  ];
}

/** Only the wait for room in the queue is limited here. The submits ahead of this one have their own time limits. */
async function acceptInTurn(operations: Operations, submit: DeferredSubmit, { id, signal }: Context): Promise<void> {
  const { submission, isKeyGenerated } = await retryWhileUnavailable(signal, () =>
    restoreSubmission(operations, submit, id),
  );
  for (let pauseMs = FIRST_PAUSE_MS; ; pauseMs = Math.min(2 * pauseMs, LONGEST_PAUSE_MS)) {
    const { waitedMs, isBehind } = await retryWhileUnavailable(signal, () =>
      operations.deferred.readTurn(id, submit.after),
    );
    try {
      if (!isBehind) return await accept(operations, submission, isKeyGenerated, signal);
    } catch (error) {
      if (!hasCode(error, 'queue_full')) throw error;
      if (waitedMs >= submit.waitMs) throw new RaincheckError('queue_full', `${error.message} ${describeWait(submit)}`);
    }
    await sleep(pauseMs, undefined, { signal });
  }
}

/** Skips the checks of size and callback. The gateway that received the message made them, and a worker cannot. */
async function restoreSubmission(
  operations: Operations,
  submit: DeferredSubmit,
  id: string,
): Promise<{ submission: Submission; isKeyGenerated: boolean }> {
  const received = { body: Buffer.from(submit.body), id: submit.id };
  const message = await readMessage(operations.checkers, received, Number.POSITIVE_INFINITY);
  message.options.callback = undefined;
  const submission = await prepare(operations, message, submit);
  const followUps = submission.followUps ?? [];
  if (submit.publishesOutcome && !followUps.some(({ task }) => task === OUTCOME_TASK))
    followUps.push(publishOutcome(submission));
  if (submit.callback !== undefined) followUps.push(callBack(submission, { url: submit.callback }));
  if (followUps.length > 0) submission.followUps = followUps;
  if (submission.key !== undefined || submission.sender) return { submission, isKeyGenerated: message.keyedByBroker };
  // An attempt may be lost after it has stored the submit, so a key lets the next attempt detect the repeat.
  return {
    submission: { ...submission, key: JSON.stringify(`deferred ${id}`), fingerprint: id },
    isKeyGenerated: true,
  };
}

async function refuse(operations: Operations, refusals: Refusals, id: string, signal: AbortSignal): Promise<void> {
  const deferred = await retryWhileUnavailable(signal, () => operations.deferred.read(id));
  // An operator may have retried or deleted the deferred submit since it ended.
  if (deferred?.record.error === undefined) return;
  const { submit, record } = deferred;
  const error = JSON.parse(record.error as string) as OperationError;
  const reason = error.code === 'expired' ? whyExpired(operations, submit) : error;
  await refusals.store({ body: Buffer.from(submit.body), replyTo: submit.replyTo }, reason, signal);
  await retryWhileUnavailable(signal, () => operations.deferred.remove(id));
}

function whyExpired({ catalog }: Operations, submit: DeferredSubmit): OperationError {
  const waited = describeWait(submit);
  try {
    catalog.find(submit.task);
  } catch (error) {
    if (hasCode(error, 'unknown_task')) return { code: error.code, message: `${error.message} ${waited}` };
  }
  return { code: 'expired', message: `Task "${submit.task}" could not take the submit in time. ${waited}` };
}

function describeWait({ waitMs }: DeferredSubmit): string {
  return `The message waited ${formatDuration(waitMs)}, which --broker-wait sets.`;
}
