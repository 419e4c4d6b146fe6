/** The schedules that tasks declare. */

import type { Backend } from '../backend/backend.js';
import type { ServedTask } from '../backend/catalog.js';
import { parseCron } from '../lifecycle/cron.js';
import { randomId } from '../lifecycle/ids.js';
import type { ScheduledTask } from '../monitoring/monitoring.js';
import { DEFAULT_TENANT } from '../operations/caller.js';
import { toSubmission } from '../operations/submit/submission.js';
import { messageOf, SetupError } from '../protocol/errors.js';
import { noInput, parseJson } from '../protocol/json.js';
import { writeInput } from '../protocol/plain.js';
import { iso } from '../protocol/wire.js';
import type { Submission } from '../store/store.js';

export interface Schedule extends ScheduledTask {
  runsMissed: boolean;
  /** Builds a new submission for each tick, so that the schema's defaults are computed afresh. */
  submission(): Promise<Submission>;
}

/** Checks each schedule's line, zone and input, so that a bad one stops the start rather than every tick. */
export async function readSchedules(tasks: ServedTask[]): Promise<Schedule[]> {
  const schedules: Schedule[] = [];
  for (const task of tasks) {
    const { schedule } = task.options;
    if (!schedule) continue;
    try {
      const text = schedule.input === undefined ? noInput().text : writeInput(schedule.input);
      const request = { tenant: DEFAULT_TENANT, task, options: { idempotencyKey: 'tick' }, gapTimeoutMs: 0, now: 0 };
      const prepare = async (): Promise<Submission> => toSubmission({ ...request, input: parseJson(text) });
      const first = await prepare();
      schedules.push({
        task: task.name,
        cron: schedule.cron,
        timezone: schedule.timezone,
        next: parseCron(schedule),
        runsMissed: schedule.missed !== 'skip',
        // If the schema now refuses the input, the tick is still stored, and its attempt fails with the reason.
        submission: () => prepare().catch(() => ({ ...first, input: text })),
      });
    } catch (error) {
      throw new SetupError(`The schedule of task "${task.name}": ${messageOf(error)}`);
    }
  }
  return schedules;
}

export async function tickOf({ submission }: Schedule, tick: number): Promise<Submission> {
  return asTick(await submission(), `tick ${iso(tick)}`);
}

/** Callers' keys are stored as JSON strings, so an unquoted `key` cannot collide. Ticks ignore the task's `identity`. */
export function asTick(submission: Submission, key: string): Submission {
  return { ...submission, id: randomId(), ifExists: undefined, key, fingerprint: undefined };
}

/** Rejects if the tick should be tried again. */
export async function acceptTick({ commits, log, oldWorkers }: Backend, submission: Submission): Promise<void> {
  const { task, tenant, key } = submission;
  const acceptance = await commits.accept({ ...submission, input: oldWorkers.readable(submission.input) });
  const refusal = acceptance.kind === 'refused' ? acceptance.reason : undefined;
  if (refusal === 'unavailable') throw new Error('The store is out of memory.');
  if (refusal === 'queue_full')
    log.warn({ task, tenant, key }, 'Skipped a tick, because the task is at its maxQueued.');
}
