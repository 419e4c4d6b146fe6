/** `ctx.emit`. The handler's process decides what stands, and the worker stores it. */
import { setTimeout as sleep } from 'node:timers/promises';
import { CleanRun } from '../../output/clean-run.js';
import { writeJson } from '../../protocol/plain.js';
import { keyOf } from '../../steps/records.js';
import { isInAbandonedTry, stepsServed } from '../../steps/step.js';
import { currentAttempt } from '../../task/current-attempt.js';
import { TaskError } from '../../task/task-error.js';
import { whyNotJson } from '../../task/thrown.js';
import { withoutOutput } from '../attempt-journals.js';
import { LeakyBucket } from './leaky-bucket.js';
import { usageError } from './resources.js';
import type { Run } from './run.js';
import { replayOf } from './steps.js';

/** Values leave at the end of the event loop's turn. Some leave at once, for a handler that computes without yielding. */
const sentAtOnce = new LeakyBucket(10, 8);

/** Logs alone are not worth holding up a transaction for longer, as when the worker is frozen. */
const LOGS_PATIENCE_MS = 500;

const warned = new WeakSet<Run>();

export function emit(run: Run, value: unknown): void {
  const { replay, channel } = run;
  if (run.ended) return;
  if (replay && isInAbandonedTry(replay)) {
    if (replay.tries.size > 0)
      warnOnce(run, 'ctx.emit was ignored, because its callback belongs to a step that failed or lost a race.');
    return;
  }
  if (run.locksStore) {
    const cause = 'On SQLite, ctx.emit cannot be called inside ctx.transaction, which holds up every other write.';
    throw usageError(`${cause} Emit before the call.`);
  }
  const [step, other] = replay ? stepsServed(replay, currentAttempt.getStore() === run) : [];
  if (other !== undefined)
    warnOnce(run, 'ctx.emit cannot tell which of the running steps called it, and takes the latest.');
  outputOf(run).emit(encode(value), step);
  if (sentAtOnce.take()) void channel.flush();
}

/** Reads what earlier attempts emitted, before the handler is called. If it cannot, it ends the run. */
export async function inheritOutput(run: Run): Promise<void> {
  const replay = run.job.hasJournal && replayOf(run);
  const [answer] = await Promise.all([run.ask({ verb: 'inherit-output' }), replay?.load()]);
  if (answer.kind !== 'inherited') return run.end(withoutOutput(answer));
  const isStored = (step: string): boolean =>
    replay?.journal.history.steps.get(keyOf('step', step))?.outcome !== undefined;
  if (!run.ended) outputOf(run).inherit(answer, isStored);
}

/** For a transaction, which commits on a connection of its own. Resolves once the output and logs so far are stored. */
export async function flushSideJournals(run: Run): Promise<void> {
  if (run.ended || (!run.output && !run.logLines)) return;
  run.logLines?.send();
  // An attempt that ends gets no answer, and its transaction must still be rolled back.
  const waits = [run.ask({ verb: 'flush' }), run.untilEnded()];
  const answer = await Promise.race(
    run.output ? waits : [...waits, sleep(LOGS_PATIENCE_MS, undefined, { ref: false })],
  );
  if (!answer) return;
  if (answer.kind === 'refused') throw new Error(`The output could not be stored. ${answer.cause}`);
  if (answer.kind === 'lost')
    throw new Error('The operation was canceled or its lease lost, so the transaction was rolled back.');
}

function warnOnce(run: Run, cause: string): void {
  if (warned.has(run)) return;
  warned.add(run);
  const { task, id, tenant } = run.job;
  const fix = 'If steps share a connection, wrap the callback in AsyncResource.bind, inside the step.';
  run.resources.log.warn({ task, id, tenant }, `${cause} ${fix}`);
}

function outputOf(run: Run): CleanRun {
  const { channel, job } = run;
  run.output ??= new CleanRun(
    {
      add: ({ text, step }) => channel.post({ kind: 'emitted', key: job.key, text, step }),
      revise: (revision) => channel.post({ kind: 'revised', key: job.key, ...revision }),
    },
    (step) => run.replay?.calls.has(step) === true,
  );
  return run.output;
}

function encode(value: unknown): string {
  if (typeof value === 'string') return JSON.stringify(value);
  try {
    return writeJson(value, 'value');
  } catch (cause) {
    throw new TaskError('invalid_output', `The value given to ctx.emit ${whyNotJson(cause)}`, { cause });
  }
}
