/**
 * Runs the schedules, by the store's clock. Every process submits every tick, with the tick's time as its idempotency
 * key, so the store accepts only one. A status record holds each schedule's latest tick, so that a process that is
 * starting can tell a missed tick from a new schedule.
 */
import { setMaxListeners } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Backend } from '../backend/backend.js';
import { latestTick } from '../lifecycle/cron.js';
import { acceptTick, type Schedule, tickOf } from './cron.js';

/** The store's clock is checked this often, to notice a jump in it, or that this machine slept. */
const LONGEST_SLEEP_MS = 10_000;
const TRY_AGAIN_MS = 500;
/** A schedule's record expires if no process has run it for this long after a tick came due. */
const REMEMBER_MS = 366 * 24 * 3_600_000;

/** A stored format. Each record is named after its task. */
const SCHEDULES_RECORDS = 'schedules';
interface ScheduleRecord {
  cron: string;
  timezone?: string;
  /** Every tick up to this time has been submitted or skipped. */
  through: number;
}

export class Scheduler {
  readonly #stopping = new AbortController();

  constructor(
    private readonly backend: Backend,
    private readonly schedules: Schedule[],
    private readonly now: () => number,
  ) {
    setMaxListeners(0, this.#stopping.signal);
  }

  /** Unless the store is unreachable, each schedule has its record when this resolves. */
  async start(): Promise<void> {
    const startedAt = this.now();
    await this.#resume(startedAt).catch(() => void this.#retry(() => this.#resume(startedAt)));
  }

  stop(): void {
    this.#stopping.abort();
  }

  async #resume(startedAt: number): Promise<void> {
    const { store, catalog } = this.backend;
    const stored = await store.oversight.readRecords(SCHEDULES_RECORDS);
    const records = new Map(stored.map(({ name, text }) => [name, text]));
    const resumed = new Map<Schedule, number>();
    for (const schedule of this.schedules) {
      const record = JSON.parse(records.get(schedule.task) ?? '{}') as ScheduleRecord;
      const isKnown = record.cron === schedule.cron && record.timezone === schedule.timezone;
      if (!isKnown) await this.#saveProgress(schedule, startedAt);
      resumed.set(schedule, isKnown && schedule.runsMissed ? Math.min(record.through, startedAt) : startedAt);
    }
    // Delete the record of a schedule that was removed from its task, so that it counts as new if it is added back.
    const dropped = catalog.tasks.filter(({ name, options }) => records.has(name) && !options.schedule);
    if (dropped.length > 0)
      await store.oversight.putRecords(
        dropped.map(({ name }) => ({ kind: SCHEDULES_RECORDS, name, text: '{}', keepForMs: 0 })),
      );
    for (const [schedule, through] of resumed) void this.#run(schedule, through);
  }

  /** If several ticks pass during a store outage, or while this machine sleeps, only the latest runs. */
  async #run(schedule: Schedule, since: number): Promise<void> {
    for (let through = since; ; ) {
      const due = schedule.next(through);
      if (due === undefined) return;
      while (this.now() < due) if (!(await this.#pause(Math.min(LONGEST_SLEEP_MS, due - this.now())))) return;
      const fired = await this.#retry(async () => {
        const tick = latestTick(schedule.next, through, this.now()) ?? due;
        await this.#fire(schedule, tick);
        through = tick;
      });
      if (!fired) return;
    }
  }

  async #fire(schedule: Schedule, tick: number): Promise<void> {
    await acceptTick(this.backend, await tickOf(schedule, tick));
    await this.#saveProgress(schedule, tick);
  }

  #saveProgress({ task, cron, timezone, next }: Schedule, through: number): Promise<void> {
    const text = JSON.stringify({ cron, timezone, through } satisfies ScheduleRecord);
    const keepForMs = (next(through) ?? through) - through + REMEMBER_MS;
    return this.backend.store.oversight.putRecords([{ kind: SCHEDULES_RECORDS, name: task, text, keepForMs }]);
  }

  /** Retries `step` until it succeeds. Resolves to false if the scheduler is stopped first. */
  async #retry(step: () => Promise<void>): Promise<boolean> {
    for (let tries = 1; !this.#stopping.signal.aborted; tries++) {
      try {
        await step();
        return true;
      } catch (err) {
        if (tries === 1 && !this.#stopping.signal.aborted)
          this.backend.log.warn({ err }, 'A schedule is waiting for the store.');
        await this.#pause(TRY_AGAIN_MS);
      }
    }
    return false;
  }

  /** Resolves to false if the scheduler is stopped first. */
  #pause(ms: number): Promise<boolean> {
    return sleep(ms, true, { signal: this.#stopping.signal }).catch(() => false);
  }
}
