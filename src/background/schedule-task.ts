/** The built-in task behind a schedule that was made at run time. Each attempt submits the tick that is due, and sleeps until the next. */
import type { Backend } from '../backend/backend.js';
import type { ServedTask } from '../backend/catalog.js';
import { limitsFor } from '../backend/limits.js';
import { latestTick, parseCron } from '../lifecycle/cron.js';
import { randomId } from '../lifecycle/ids.js';
import { DEFINITION_ENTRY, type Definition } from '../operations/schedules.js';
import type { Inputs } from '../operations/submit/inputs.js';
import { submissionOf, toSubmission } from '../operations/submit/submission.js';
import { RaincheckError } from '../protocol/errors.js';
import { LazyJson } from '../protocol/json.js';
import { joinTags } from '../protocol/tags.js';
import { iso, SCHEDULE_TASK } from '../protocol/wire.js';
import type { Submission } from '../store/store.js';
import { builtInTask, type Task } from '../task/task.js';
import { AttemptContext } from '../worker/child/context.js';
import { acceptTick, asTick } from './cron.js';

/** The journal entry that holds the latest tick that was submitted or skipped. A stored format. */
const THROUGH_ENTRY = 'through';
/** With `missed: 'skip'`, a tick that is later than this does not run. */
const MISSED_AFTER_MS = 60_000;
const SHORTEST_PAUSE_MS = 500;
const LONGEST_PAUSE_MS = 60_000;

export function scheduleTask(backend: Backend, inputs: Inputs): Task {
  return builtInTask(SCHEDULE_TASK, async (first: Definition, ctx) => {
    const run = AttemptContext.runOf(ctx);
    const { entries, now } = await backend.store.readJournal({ id: ctx.id, names: [DEFINITION_ENTRY, THROUGH_ENTRY] });
    const records = entries.map(({ text }) => JSON.parse(text) as Definition | { through: number });
    const definition = records.find((record) => 'cron' in record) ?? first;
    const through = records.find((record) => 'through' in record)?.through ?? 0;
    // Any definition after this position is news, and wakes the schedule.
    const seen = entries.at(-1)?.position ?? 0;
    const sleepUntil = (wakeAt: number | undefined): void =>
      run.leave({ kind: 'suspend', waitsFor: 'sleep', seen, wakeAt, inMs: wakeAt && wakeAt - now });

    const next = parseCron(definition);
    const after = Math.max(through, definition.since);
    const tick = latestTick(next, after, now);
    if (tick === undefined) return sleepUntil(next(after));
    const task = backend.catalog.offered.find(({ name }) => name === definition.task);
    // Another process may have another tasks file. The longer none has had the task, the less often they are asked.
    if (!task)
      return sleepUntil(
        now + Math.min(LONGEST_PAUSE_MS, Math.max(SHORTEST_PAUSE_MS, Math.ceil((now - (next(after) as number)) / 4))),
      );
    // A tenant may not go on submitting a task that has since become internal.
    const isAllowed = definition.by !== undefined || !task.options.internal;
    if (isAllowed && (definition.missed !== 'skip' || now - tick <= MISSED_AFTER_MS)) {
      const submission = await submissionFor(backend, inputs, task, ctx.tenant, definition);
      submission.tags = joinTags(submission.tags, [`schedule:${definition.name}`]);
      await acceptTick(backend, asTick(submission, `tick ${iso(tick)} ${definition.name}`));
    }
    const entry = { name: THROUGH_ENTRY, replaces: true, text: JSON.stringify({ through: tick }) };
    await run.ask({ verb: 'append', entries: [entry], resetsFailures: true });
    return sleepUntil(next(tick));
  });
}

/** If the schema now refuses the input, the tick is still stored, and its attempt fails with the reason. */
async function submissionFor(
  backend: Backend,
  inputs: Inputs,
  task: ServedTask,
  tenant: string,
  { input }: Definition,
): Promise<Submission> {
  const limits = await limitsFor(backend, task, tenant);
  const request = {
    tenant,
    task,
    input: new LazyJson(input),
    options: { idempotencyKey: 'tick' },
    gapTimeoutMs: 0,
    now: 0,
    limits,
  };
  return toSubmission(request, inputs.check).catch((error: unknown) => {
    if (!(error instanceof RaincheckError) || error.code !== 'invalid_input') throw error;
    return {
      ...submissionOf(task, { id: randomId(), tenant, input, terms: task.terms, priority: 0 }, {}, limits),
      maxQueued: limits.maxQueued,
    };
  });
}
