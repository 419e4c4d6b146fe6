import { afterReturn, afterThrow, endCalls } from '../../steps/endings.js';
import { checkStoredInput, readInput } from '../../task/read-input.js';
import { waitAskedBy } from '../../task/retry-later.js';
import { toAttemptFailure } from '../../task/thrown.js';
import { withSpan } from '../../telemetry/tracing.js';
import { AttemptContext } from './context.js';
import { inheritOutput } from './output.js';
import type { Run } from './run.js';
import { replayOf } from './steps.js';

/** Checks the input, calls the handler, and ends the run with what it returned or threw. It never rejects. */
export async function execute(run: Run): Promise<void> {
  const { job, task } = run;
  if (job.atMostOnce && !(await mayBegin(run))) return;
  try {
    const input = task.input ? await checkStoredInput(task, job.input) : readInput(job.input);
    const context = new AttemptContext(run);
    run.input = input;
    run.context = context;
    if (job.hasOutput) {
      await inheritOutput(run);
      if (run.ended) return;
    }
    const returned = await withSpan(run.span, () => task.run(input, context));
    if (wasLeft(run)) return;
    if (run.replay) await afterReturn(run.replay);
    if (run.transaction) await run.transaction;
    if (run.replay) await endCalls(run.replay);
    // Each promise costs a call of the async hooks, so this makes none unless there is something to await.
    if (!run.ended) run.end(task.output || run.files ? await run.toSuccess(returned) : run.successWith(returned));
  } catch (thrown) {
    if (wasLeft(run)) return;
    run.end(run.replay || waitAskedBy(thrown) ? await afterThrow(replayOf(run), thrown) : toAttemptFailure(thrown));
  }
}

/** Any `around` hook has finished by now, so an attempt whose handler was left behind can end. */
function wasLeft(run: Run): boolean {
  if (!run.onLeft || !run.left) run.replay?.handlerEnded();
  run.onLeft = undefined;
  if (run.left) run.end(run.left);
  return run.ended;
}

/** Tells the worker before the handler starts. If the process dies with no such report, the handler never ran. */
async function mayBegin(run: Run): Promise<boolean> {
  run.channel.post({ kind: 'beginning', key: run.job.key });
  await run.channel.flush();
  if (run.stopped) run.end({ kind: 'handed-back', detail: 'It was stopped before it began.', notBegun: true });
  return !run.stopped;
}
