/** What becomes of a handler's calls when it returns or throws. */
import type { AttemptFailure } from '../lifecycle/retries.js';
import { waitAskedBy } from '../task/retry-later.js';
import { toAttemptFailure } from '../task/thrown.js';
import type { Call } from './call.js';
import type { Suspended } from './host.js';
import { cannotWait } from './misuse.js';
import { type JournalRecord, timeOf } from './records.js';
import type { Replay } from './replay.js';

/** The most causes of one error that are searched for a step's failure. */
const MAX_CAUSES = 100;

/** A step or a submit that the handler forgot to await still takes effect, and its failure is the handler's. */
export async function afterReturn({ calls }: Replay): Promise<void> {
  for (const { kind, promise } of calls.values()) {
    if (kind !== 'step' && kind !== 'submit') continue;
    if (!promise.isAwaited) await promise;
    else if (kind === 'submit') await promise.catch(() => undefined);
  }
}

/**
 * Deals with the steps that are still running when the handler ends. Those that it lost hold of because another call
 * failed, as in `Promise.all`, get to finish. The others lost a race, and are told to stop. A serial key is kept until
 * they have, so that none overlaps the key's next operation.
 */
export async function endSteps(replay: Replay): Promise<void> {
  void replay.close();
  await endOf(replay.runningSteps.filter((call) => ranBesideFailure(replay, call)));
  replay.stopSteps();
  if (isSerial(replay)) await endOf(replay.runningSteps);
}

/** The same, for a transaction that will end the attempt. It stops nothing, since the handler goes on after a rollback. */
export function beforeCommit(replay: Replay): Promise<unknown> {
  return endOf(replay.runningSteps.filter((call) => isSerial(replay) || ranBesideFailure(replay, call)));
}

function ranBesideFailure({ thrownBy }: Replay, { errorsBefore }: Call): boolean {
  return errorsBefore < thrownBy.size;
}

function isSerial({ host }: Replay): boolean {
  return host.task.order?.mode === 'serial';
}

function endOf(steps: Call[]): Promise<unknown> {
  return Promise.all(steps.map(({ trying }) => trying));
}

export async function afterThrow(replay: Replay, thrown: unknown): Promise<Suspended | AttemptFailure> {
  const { host, journal, thrownBy } = replay;
  const source = thrownBy.get(thrown);
  const stored = source && replay.stateOf(source)?.outcome?.failure;
  // A step's failure has used up its retries already.
  const failure = stored
    ? ({ kind: 'error', permanent: true, error: stored.error } as const)
    : toAttemptFailure(thrown);
  // Steps that are running get to store their values, so that no retry runs them again, or beside themselves. The
  // exception is a handler that gives up by its own choice, as it may when a step has lost a race against a sleep.
  await (source || !failure.permanent ? replay.close() : endSteps(replay));
  if (host.stopped) return failure;

  const asked = waitAskedBy(thrown);
  if (asked && host.policy.guarantee === 'at-most-once') return cannotWait('RetryLater').failure;
  if (asked) {
    const now = await journal.readClock();
    const wakeAt = timeOf(asked, now) as number;
    return { kind: 'suspend', waitsFor: 'sleep', wakeAt, inMs: wakeAt - now, progress: host.lastProgress() };
  }
  const keys = blamed(replay, thrown).map(({ key }) => key);
  const text = JSON.stringify({ kind: 'blame', keys } satisfies JournalRecord);
  if (keys.length > 0)
    await journal.send({ entries: [{ name: `blame ${journal.history.retries}`, replaces: true, text }] });
  return failure;
}

/**
 * The calls whose failures may have ended the attempt: those behind the thrown error, and those after which the handler
 * made no other call. A failure that it caught and went on from stays as it was.
 */
function blamed(replay: Replay, thrown: unknown): Call[] {
  const causes = new Set(causesOf(thrown).map((cause) => replay.thrownBy.get(cause)));
  return [...replay.calls.values()].filter((call) => {
    const { outcome } = replay.stateOf(call) ?? {};
    const mayFail = outcome ? outcome.failure !== undefined : call.kind === 'call' || call.kind === 'map';
    return mayFail && (causes.has(call) || (call.callsBefore ?? replay.calls.size) === replay.calls.size);
  });
}

function causesOf(thrown: unknown): unknown[] {
  const found = [thrown];
  for (const each of found) {
    if (found.length >= MAX_CAUSES) break;
    if (each instanceof Error) found.push(each.cause, ...(each instanceof AggregateError ? each.errors : []));
  }
  return found;
}
