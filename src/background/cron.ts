/**
 * Schedules. Every process submits every tick, under an idempotency key made of the tick's time, so the store keeps one.
 * A tick that passes while no process is up is skipped.
 */
import { Cron } from 'croner';
import { randomId } from '../lifecycle/ids.js';
import type { Backend } from '../operations/backend.js';
import { DEFAULT_TENANT } from '../operations/caller.js';
import type { ServedTask } from '../operations/catalog.js';
import type { ScheduledTask } from '../operations/overview.js';
import { toSubmission } from '../operations/submission.js';
import { messageOf, SetupError } from '../protocol/errors.js';
import { noInput, parseJson } from '../protocol/json.js';
import { writeInput } from '../protocol/plain.js';
import type { Submission } from '../store/store.js';
import type { ScheduleOptions } from '../task/options.js';

/** The store's clock is looked at this often, so a jump in it, or a machine that slept, is noticed. */
const LONGEST_SLEEP_MS = 10_000;
const SUBMIT_AGAIN_MS = 500;

/** The first tick after a time, if there is one. */
export type NextTick = (after: number) => number | undefined;

export interface Schedule extends ScheduledTask {
  submission: Submission;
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
    // By default it takes "30 2,14 * * *" for an interval, which a clock change would skip or run twice.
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

/** Checks each schedule's line, zone and input, so that a bad one stops the start rather than every tick. */
export async function readSchedules(tasks: ServedTask[]): Promise<Schedule[]> {
  const schedules: Schedule[] = [];
  for (const task of tasks) {
    const { schedule } = task.options;
    if (!schedule) continue;
    try {
      const input = schedule.input === undefined ? noInput() : parseJson(writeInput(schedule.input));
      const request = { tenant: DEFAULT_TENANT, task, input, options: { idempotencyKey: 'tick' }, gapTimeoutMs: 0 };
      schedules.push({
        task: task.name,
        cron: schedule.cron,
        timezone: schedule.timezone,
        next: parseCron(schedule),
        submission: await toSubmission(request),
      });
    } catch (error) {
      throw new SetupError(`The schedule of task "${task.name}": ${messageOf(error)}`);
    }
  }
  return schedules;
}

export function tickOf({ submission }: Schedule, tick: number): Submission {
  // Callers' keys are stored as JSON strings, so this unquoted one cannot meet theirs. A tick's identity is its time.
  const key = `tick ${new Date(tick).toISOString()}`;
  return { ...submission, id: randomId(), ifExists: undefined, key, fingerprint: undefined };
}

/** Keeps one schedule, by the store's clock. */
export class Scheduler {
  #timer: NodeJS.Timeout | undefined;
  #stopped = false;

  constructor(
    private readonly backend: Backend,
    private readonly schedule: Schedule,
    private readonly now: () => number,
  ) {}

  start(): void {
    this.#await(this.schedule.next(this.now()));
  }

  stop(): void {
    this.#stopped = true;
    clearTimeout(this.#timer);
  }

  #await(tick: number | undefined, atLeastMs = 0): void {
    if (tick === undefined || this.#stopped) return;
    const sleepMs = Math.min(LONGEST_SLEEP_MS, Math.max(atLeastMs, tick - this.now()));
    this.#timer = setTimeout(() => (this.now() < tick ? this.#await(tick) : void this.#fire(tick)), sleepMs);
  }

  /** A tick that cannot be stored is tried again, until the next one is due. */
  async #fire(tick: number): Promise<void> {
    const { next } = this.schedule;
    const submission = tickOf(this.schedule, tick);
    const { task, key } = submission;
    try {
      const acceptance = await this.backend.commits.accept(submission);
      const refusal = acceptance.kind === 'refused' ? acceptance.reason : undefined;
      if (refusal === 'unavailable') throw new Error('The store is out of memory.');
      if (refusal === 'queue_full') {
        this.backend.log.warn({ task, key }, 'Skipped a tick, because the task is at its maxQueued.');
      }
    } catch (err) {
      if (this.now() < (next(tick) ?? Number.POSITIVE_INFINITY)) return this.#await(tick, SUBMIT_AGAIN_MS);
      this.backend.log.warn({ task, key, err }, 'Skipped a tick, because the store could not take it.');
    }
    this.#await(next(Math.max(tick, this.now() - SUBMIT_AGAIN_MS)));
  }
}
