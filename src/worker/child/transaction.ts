/** `ctx.transaction`. */

import { isAsyncFunction } from 'node:util/types';
import { beforeCommit } from '../../steps/endings.js';
import { currentStep } from '../../steps/step.js';
import type { Ending, Transacted } from '../port.js';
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
  const end = (): Promise<Awaited<Result>> =>
    commit(run, work, (returned) => run.toSuccess(returned), { kind: 'committed' });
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
  ending?: Ending,
): Promise<Awaited<Result>> {
  const { job, channel } = run;
  const transactor = await run.resources.transactor.get();
  if (transactor.exclusive && isAsyncFunction(work)) throw usageError(MUST_BE_SYNCHRONOUS);

  if (ending) run.output?.conclude();
  await flushSideJournals(run);

  let returned: Awaited<Result> | undefined;
  try {
    const committed = await transactor.transact(job, async (connection) => {
      if (transactor.exclusive) {
        // Only the worker can stop a function that never returns, so tell the worker about the lock first.
        channel.post({ kind: 'lock', key: job.key, held: true });
        await channel.flush();
      }
      requireLive(run);
      returned = await (transactor.exclusive ? synchronously(run, work, connection) : work(connection));
      if (!transactor.exclusive) await flushSideJournals(run);
      const stored = await toStored(returned);
      requireLive(run);
      return stored;
    });
    if (!committed)
      throw new Error('The operation was canceled or its lease lost, so the transaction was rolled back.');
    if (ending) run.end(ending);
    return returned as Awaited<Result>;
  } finally {
    if (transactor.exclusive) channel.post({ kind: 'lock', key: job.key, held: false });
    void channel.flush();
  }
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
