/** `ctx.transaction`. */

import { isAsyncFunction } from 'node:util/types';
import { beforeCommit } from '../../steps/endings.js';
import { currentStep } from '../../steps/step.js';
import type { Transacted } from '../port.js';
import type { Channel } from './channel.js';
import { flushSideJournals } from './output.js';
import { usageError } from './resources.js';
import type { Run } from './run.js';

const MUST_BE_SYNCHRONOUS =
  'On SQLite, the function given to ctx.transaction must be synchronous, since it holds up every writer. Await before the call.';

export function transact<Result>(run: Run, work: (connection: unknown) => Result): Promise<Awaited<Result>> {
  if (run.ended || run.transaction) {
    return Promise.reject(
      usageError('ctx.transaction ends the attempt, so call it once, as "return ctx.transaction(…)".'),
    );
  }
  if (typeof work !== 'function') {
    throw usageError('ctx.transaction takes a function, as in ctx.transaction((db) => …).');
  }
  const step = run.replay && currentStep(run.replay);
  if (step) {
    return step.transact(async (toWrite) => {
      await commit(run, work, (returned) => ({ kind: 'append', ...toWrite(returned) }));
    }) as Promise<Awaited<Result>>;
  }
  const end = (): Promise<Awaited<Result>> => commit(run, work, (returned) => run.toSuccess(returned), true);
  const transaction = run.replay ? run.replay.hold(beforeCommit(run.replay).then(end)) : end();
  run.transaction = transaction;
  // A handler may catch a rollback and continue. If it never awaits the transaction, a rollback fails the attempt.
  transaction.catch(() => undefined);
  return lazyPromise(() =>
    transaction.catch((error: unknown) => {
      if (run.transaction === transaction) run.transaction = undefined;
      throw error;
    }),
  );
}

/** A promise that is made only once someone awaits it or chains on it. */
function lazyPromise<Value>(make: () => Promise<Value>): Promise<Value> {
  return {
    // biome-ignore lint/suspicious/noThenProperty: a native promise cannot tell whether it was awaited.
    then: (onValue, onError) => make().then(onValue, onError),
    catch: (onError) => make().catch(onError),
    finally: (onEnd) => make().finally(onEnd),
    [Symbol.toStringTag]: 'Promise',
  };
}

/** `toStored` gives what commits with the handler's writes. */
async function commit<Result>(
  run: Run,
  work: (connection: unknown) => Result,
  toStored: (returned: unknown) => Transacted | Promise<Transacted>,
  endsAttempt = false,
): Promise<Awaited<Result>> {
  const { job, channel } = run;
  const transactor = await run.resources.transactor.get();
  if (transactor.exclusive && isAsyncFunction(work)) throw usageError(MUST_BE_SYNCHRONOUS);

  if (endsAttempt) run.output?.conclude();
  await flushSideJournals(run);

  let returned: Awaited<Result> | undefined;
  let stored: Transacted | undefined;
  try {
    const committed = await transactor.transact(job, async (connection) => {
      if (transactor.exclusive) await takeLock(run);
      requireLive(run);
      returned = await (transactor.exclusive ? synchronously(run, work, connection) : work(connection));
      if (!transactor.exclusive) await flushSideJournals(run);
      stored = await toStored(returned);
      requireLive(run);
      return stored;
    });
    if (!committed)
      throw new Error('The operation was canceled or its lease lost, so the transaction was rolled back.');
    if (stored?.kind === 'succeed') run.end({ kind: 'committed', result: stored.result });
    return returned as Awaited<Result>;
  } finally {
    releaseLock(run);
    void channel.flush();
  }
}

/** Of the transactions that share a commit, the latest to begin answers for the store's lock. */
const lockHolders = new WeakMap<Channel, Run>();

/** Only the worker can stop a function that never returns, so it hears of the lock before the function is called. */
function takeLock(run: Run): Promise<void> {
  const { channel, job } = run;
  releaseLock(lockHolders.get(channel) ?? run);
  lockHolders.set(channel, run);
  channel.post({ kind: 'lock', key: job.key, held: true });
  return channel.flush();
}

function releaseLock(run: Run): void {
  if (lockHolders.get(run.channel) !== run) return;
  lockHolders.delete(run.channel);
  run.channel.post({ kind: 'lock', key: run.job.key, held: false });
}

/** A handler that did not await the transaction may have thrown since, and then the worker stops watching the lock. */
function requireLive(run: Run): void {
  if (run.stopped) run.controller.signal.throwIfAborted();
  if (run.ended) throw new Error('The attempt had ended, so the transaction was rolled back.');
}

function synchronously<Result>(run: Run, work: (connection: unknown) => Result, connection: unknown): Result {
  let returned: Result;
  run.locksStore = true;
  try {
    returned = work(connection);
  } finally {
    run.locksStore = false;
  }
  if (typeof (returned as Partial<PromiseLike<unknown>> | undefined)?.then !== 'function') return returned;
  if (returned instanceof Promise) returned.catch(() => undefined);
  throw usageError(MUST_BE_SYNCHRONOUS);
}
