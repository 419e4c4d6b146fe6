/** What becomes of a handler's calls when it returns or throws. */
import type { AttemptFailure } from '../lifecycle/retries.js';
import { waitAskedBy } from '../task/retry-later.js';
import { toAttemptFailure } from '../task/thrown.js';
import type { Call } from './call.js';
import type { Suspended } from './host.js';
import { cannotWait } from './misuse.js';
import { blameEntry, timeOf } from './records.js';
import type { Replay } from './replay.js';
import { endOf, hasLostRace, isSerial, stopSteps } from './running-steps.js';

/** The most causes of one error that are searched for a step's failure. */
const MAX_CAUSES = 100;

/** A step or a submit that the handler forgot to await still takes effect, and its failure is the handler's. */
export async function afterReturn(replay: Replay): Promise<void> {
  for (const call of replay.calls.values()) {
    if (call.kind !== 'step' && call.kind !== 'submit') continue;
    if (!call.promise.isAwaited) await replay.awaitForgotten(call);
    else if (call.kind === 'submit') await call.promise.catch(() => undefined);
  }
}

/** Resolves when the attempt may end. See `running-steps.ts`. */
export async function endCalls(replay: Replay, runsAgain = false): Promise<void> {
  const losers = replay.runningSteps.filter((step) => hasLostRace(step, replay.given, runsAgain));
  await replay.close(losers);
  await stopSteps(replay.host, losers);
}

/** The same, for a transaction that will end the attempt. It closes nothing, since the handler goes on after a rollback. */
export async function beforeCommit(replay: Replay): Promise<void> {
  await endOf(replay.runningSteps.filter((step) => !hasLostRace(step, replay.given, false)));
  if (isSerial(replay.host)) await stopSteps(replay.host, replay.runningSteps);
}

export async function afterThrow(replay: Replay, thrown: unknown): Promise<Suspended | AttemptFailure> {
  const { host, journal, thrownBy } = replay;
  const source = thrownBy.get(thrown);
  const stored = source && replay.stateOf(source)?.outcome?.failure;
  // A step's failure has used up its retries already.
  const failure = stored
    ? ({ kind: 'error', permanent: true, error: stored.error } as const)
    : toAttemptFailure(thrown);
  await endCalls(replay, !failure.permanent);
  if (host.stopped) return failure;

  const asked = waitAskedBy(thrown);
  if (asked && host.policy.guarantee === 'at-most-once') return cannotWait('RetryLater').failure;
  if (asked) {
    const now = await journal.readClock();
    const wakeAt = timeOf(asked, now) as number;
    return { kind: 'suspend', waitsFor: 'sleep', wakeAt, inMs: wakeAt - now, progress: host.lastProgress() };
  }
  const keys = blamed(replay, thrown).map(({ key }) => key);
  if (keys.length > 0) await journal.send({ entries: [blameEntry(journal.history.retries, keys)] });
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
