/** Reading schedules, and finding their ticks. */

import { Cron } from 'croner';
import type { ServedTask } from '../backend/catalog.js';
import { randomId } from '../lifecycle/ids.js';
import type { ScheduledTask } from '../monitoring/monitoring.js';
import { DEFAULT_TENANT } from '../operations/caller.js';
import { toSubmission } from '../operations/submit/submission.js';
import { messageOf, SetupError } from '../protocol/errors.js';
import { noInput, parseJson } from '../protocol/json.js';
import { writeInput } from '../protocol/plain.js';
import { iso } from '../protocol/wire.js';
import type { Submission } from '../store/store.js';
import type { ScheduleOptions } from '../task/options.js';

/** The first tick after a time, if there is one. */
type NextTick = (after: number) => number | undefined;

export interface Schedule extends ScheduledTask {
  runsMissed: boolean;
  /** Builds a new submission for each tick, so that the schema's defaults are computed afresh. */
  submission(): Promise<Submission>;
}

export function parseCron({ cron, timezone = 'UTC' }: ScheduleOptions): NextTick {
  try {
    new Intl.DateTimeFormat('en', { timeZone: timezone });
  } catch {
    throw new Error(`"${timezone}" is not a time zone. Use an IANA name, such as "Europe/Paris".`);
  }
  try {
    // Croner would take text with a colon for a single date.
    if (cron.includes(':')) throw new Error('it holds a colon');
    // By default Croner treats "30 2,14 * * *" as an interval, which a clock change would skip or run twice.
    const pattern = new Cron(cron.trim(), { timezone, fixedTimeRule: 'no-wildcard' });
    if (!pattern.nextRun()) throw new Error('it never comes due');
    return (after) => pattern.nextRun(new Date(after))?.getTime();
  } catch (error) {
    const cause = messageOf(error).replace(/^CronPattern: |\.$/g, '');
    throw new Error(
      `"${cron}" is not a usable cron line (${cause}). Write minute, hour, day, month and weekday, as in "30 6 * * 1-5".`,
    );
  }
}

/** The last tick after `after` and no later than `now`, if any. It is a binary search, so long gaps are cheap. */
export function latestTick(next: NextTick, after: number, now: number): number | undefined {
  const isDue = (tick: number | undefined): tick is number => tick !== undefined && tick <= now;
  let latest: number | undefined;
  // No tick lies between `to` and now.
  for (let from = after, to = now; ; ) {
    const tick = next(from);
    if (!isDue(tick)) return latest;
    latest = tick;
    const middle = Math.ceil((tick + to) / 2);
    if (isDue(next(middle))) from = middle;
    else [from, to] = [tick, middle];
  }
}

/** Checks each schedule's line, zone and input, so that a bad one stops the start rather than every tick. */
export async function readSchedules(tasks: ServedTask[]): Promise<Schedule[]> {
  const schedules: Schedule[] = [];
  for (const task of tasks) {
    const { schedule } = task.options;
    if (!schedule) continue;
    try {
      const text = schedule.input === undefined ? noInput().text : writeInput(schedule.input);
      const request = { tenant: DEFAULT_TENANT, task, options: { idempotencyKey: 'tick' }, gapTimeoutMs: 0 };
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
  // Callers' keys are stored as JSON strings, so this unquoted key cannot collide. Ticks ignore the task's `identity`.
  const key = `tick ${iso(tick)}`;
  return { ...(await submission()), id: randomId(), ifExists: undefined, key, fingerprint: undefined };
}
