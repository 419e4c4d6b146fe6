import { withSpan } from '../../telemetry/tracing.js';
import { AttemptContext } from './context.js';
import { checkInput, readInput } from './input.js';
import type { Run } from './run.js';
import { toAttemptFailure } from './thrown.js';

/** Checks the input, calls the handler, and ends the run with what it returned or threw. It never rejects. */
export async function execute(run: Run): Promise<void> {
  const { job, task } = run;
  if (job.atMostOnce && !(await mayBegin(run))) return;
  try {
    const input = task.input ? await checkInput(task, job.input) : readInput(job.input);
    const returned = await withSpan(run.span, () => task.run(input, new AttemptContext(run)));
    if (run.transaction) await run.transaction;
    // Each promise costs a call of the async hooks, so this makes none unless there is something to await.
    if (!run.ended) run.end(task.output || run.files ? await run.toSuccess(returned) : run.successWith(returned));
  } catch (thrown) {
    run.end(toAttemptFailure(thrown));
  }
}

/** Tells the worker before the handler starts. If the process dies with no such report, the handler never ran. */
async function mayBegin(run: Run): Promise<boolean> {
  run.channel.post({ kind: 'beginning', key: run.job.key });
  await run.channel.flush();
  if (run.stopped) run.end({ kind: 'handed-back', detail: 'It was stopped before it began.', notBegun: true });
  return !run.stopped;
}
