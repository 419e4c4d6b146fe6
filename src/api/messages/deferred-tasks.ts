/** The internal tasks that accept a deferred submit when they can, and refuse it when its time is up. */
import { setTimeout as sleep } from 'node:timers/promises';
import type { FollowUpInput } from '../../lifecycle/follow-up-input.js';
import type { Operations, Submission } from '../../operations/operations.js';
import { DEFERRAL_END_TASK, type DeferredSubmit, deferredTask } from '../../operations/submit/deferred-submits.js';
import { callBack, OUTCOME_TASK, publishOutcome } from '../../operations/submit/follow-ups.js';
import { formatDuration } from '../../protocol/duration.js';
import { RaincheckError } from '../../protocol/errors.js';
import type { OperationError } from '../../protocol/wire.js';
import type { Context } from '../../task/context.js';
import { internalTask, type Task } from '../../task/task.js';
import { TaskError } from '../../task/task-error.js';
import { accept, hasCode, outlastOutage, prepare } from './accept.js';
import { readMessage } from './read.js';
import type { Refusals } from './refusals.js';

const FIRST_PAUSE_MS = 5;
const LONGEST_PAUSE_MS = 500;

export function deferredTasks(operations: Operations, refusals: Refusals): Task[] {
  const resume = (submit: DeferredSubmit, ctx: Context): Promise<void> =>
    acceptInTurn(operations, submit, ctx).catch((cause: unknown) => {
      ctx.signal.throwIfAborted();
      const { code, message } = refusals.explain(cause);
      throw new TaskError(code, message);
    });
  return [
    ...operations.catalog.offered.map(({ name }) => internalTask(deferredTask(name), resume)),
    internalTask(DEFERRAL_END_TASK, async ({ cause }: FollowUpInput, { signal }) => {
      if (cause.status !== 'succeeded') return refuse(operations, refusals, cause.id, signal);
      // The same message may have been deferred again since, under this id.
      await outlastOutage(signal, () => operations.deferred.remove(cause.id, cause.finishedAt));
    }),
  ];
}

/** Those that go first have time limits of their own, so only the wait for room is limited here. */
async function acceptInTurn(operations: Operations, submit: DeferredSubmit, { id, signal }: Context): Promise<void> {
  const { submission, isKeyOurs } = await outlastOutage(signal, () => restore(operations, submit, id));
  for (let pauseMs = FIRST_PAUSE_MS; ; pauseMs = Math.min(2 * pauseMs, LONGEST_PAUSE_MS)) {
    const { waitedMs, isBehind } = await outlastOutage(signal, () => operations.deferred.readTurn(id, submit.after));
    try {
      if (!isBehind) return await accept(operations, submission, isKeyOurs, signal);
    } catch (error) {
      if (!hasCode(error, 'queue_full')) throw error;
      if (waitedMs >= submit.waitMs) throw new RaincheckError('queue_full', `${error.message} ${waited(submit)}`);
    }
    await sleep(pauseMs, undefined, { signal });
  }
}

/** The gateway that took the message has checked its size and its callback, which a worker could not. */
async function restore(
  operations: Operations,
  submit: DeferredSubmit,
  id: string,
): Promise<{ submission: Submission; isKeyOurs: boolean }> {
  const message = await readMessage(
    operations.checkers,
    { body: Buffer.from(submit.body), id: submit.id },
    Number.POSITIVE_INFINITY,
  );
  message.options.callback = undefined;
  const submission = await prepare(operations, message, submit);
  const followUps = submission.followUps ?? [];
  if (submit.publishesOutcome && !followUps.some(({ task }) => task === OUTCOME_TASK))
    followUps.push(publishOutcome(submission));
  if (submit.callback !== undefined) followUps.push(callBack(submission, { url: submit.callback }));
  if (followUps.length > 0) submission.followUps = followUps;
  if (submission.key !== undefined || submission.sender) return { submission, isKeyOurs: message.keyedByBroker };
  // An attempt may be lost after its accept, so the next has to be recognised as a repeat.
  return { submission: { ...submission, key: JSON.stringify(`deferred ${id}`), fingerprint: id }, isKeyOurs: true };
}

async function refuse(operations: Operations, refusals: Refusals, id: string, signal: AbortSignal): Promise<void> {
  const deferred = await outlastOutage(signal, () => operations.deferred.read(id));
  // An operator may have retried or deleted it since.
  if (deferred?.record.error === undefined) return;
  const { submit, record } = deferred;
  const error = JSON.parse(record.error as string) as OperationError;
  const reason = error.code === 'expired' ? whyExpired(operations, submit) : error;
  await refusals.store({ body: Buffer.from(submit.body), replyTo: submit.replyTo }, reason, signal);
  await outlastOutage(signal, () => operations.deferred.remove(id));
}

function whyExpired({ catalog }: Operations, submit: DeferredSubmit): OperationError {
  try {
    catalog.find(submit.task);
  } catch (error) {
    if (hasCode(error, 'unknown_task')) return { code: error.code, message: `${error.message} ${waited(submit)}` };
  }
  return { code: 'expired', message: `Task "${submit.task}" could not take the submit in time. ${waited(submit)}` };
}

function waited({ waitMs }: DeferredSubmit): string {
  return `The message waited ${formatDuration(waitMs)}, which --broker-wait sets.`;
}
