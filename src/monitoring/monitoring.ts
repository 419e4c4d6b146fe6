import type { Backend } from '../backend/backend.js';
import { requireTask } from '../operations/read/listing.js';
import type { History, Stats, TaskStats, TroubleStats } from '../protocol/stats.js';
import { BATCH_TASK, iso, type OperationError, SCHEDULE_TASK } from '../protocol/wire.js';
import { HistoryReader } from './history.js';
import { deploymentMetrics } from './prometheus.js';
import { WORKERS_RECORDS, type WorkerRecord } from './status-records.js';

const READY_TIMEOUT_MS = 2000;

export interface ScheduledTask {
  task: string;
  cron: string;
  timezone?: string;
  next(after: number): number | undefined;
}

/** The figures that operators read about the whole deployment, and the call that pauses a task. */
export class Monitoring {
  readonly #history: HistoryReader;

  constructor(
    private readonly backend: Backend,
    private readonly schedules: ScheduledTask[],
    /** The store's time. */
    private readonly now: () => number,
  ) {
    this.#history = new HistoryReader(backend.store);
  }

  async stats(): Promise<Stats> {
    const { catalog, store } = this.backend;
    const [{ now, tasks }, records] = await Promise.all([
      store.oversight.counts(),
      store.oversight.readRecords(WORKERS_RECORDS),
    ]);
    const workers = records.map(({ text, at }) => {
      const worker = JSON.parse(text) as WorkerRecord;
      return { ...worker, startedAt: iso(worker.startedAt), seenAt: iso(at) };
    });
    // A schedule sleeps for ever, so it would only hide how many operations are waiting.
    const counted = new Map(tasks.filter(({ task }) => task !== SCHEDULE_TASK).map((counts) => [counts.task, counts]));
    const describe = (task: string): TaskStats => {
      const counts = counted.get(task);
      const {
        paused = false,
        queued = 0,
        ready = 0,
        running = 0,
        waiting = 0,
        failed = 0,
        waitingSince,
      } = counts ?? {};
      const oldestWaitMs = waitingSince === undefined ? undefined : Math.max(0, now - waitingSince);
      // Every process runs batches, this one too, whatever its tasks.
      const workerCount =
        task === BATCH_TASK
          ? Math.max(1, workers.length)
          : workers.filter((worker) => worker.tasks.includes(task)).length;
      const submittable = catalog.offered.some(({ name }) => name === task);
      return { task, submittable, paused, queued, ready, running, waiting, failed, oldestWaitMs, workers: workerCount };
    };
    return {
      now: iso(now),
      tasks: [...new Set([...catalog.terms.keys(), ...counted.keys()])].sort().map(describe),
      workers: workers.sort((a, b) => a.name.localeCompare(b.name)),
      schedules: this.schedules.map(({ task, cron, timezone, next }) => ({
        task,
        cron,
        timezone,
        next: iso(next(now)),
      })),
    };
  }

  async trouble(): Promise<TroubleStats> {
    const { deadLetters, blockedStreams, heldSenders } = await this.backend.store.oversight.trouble();
    return {
      deadLetters: deadLetters.map(({ task, count, id, error, at }) => {
        const { code, message, detail } = JSON.parse(error) as OperationError;
        // Every thrown error has the same message, so what tells them apart is the first line of the detail.
        const thrown = code === 'handler_error' && detail?.split('\n', 1)[0];
        return { task, code, count, id, message: thrown || message, at: iso(at) };
      }),
      blockedStreams: blockedStreams.map((blocked) => {
        const [stream, key] = JSON.parse(blocked.stream) as [string, string];
        return { ...blocked, stream, key };
      }),
      heldSenders: heldSenders.map(({ tenant, name, missing, held, until }) => {
        // Internal senders, which keep published outcomes in order, have unquoted names.
        return { tenant, sender: name.startsWith('"') ? JSON.parse(name) : name, missing, held, until: iso(until) };
      }),
    };
  }

  history(minutes = 15): Promise<History> {
    return this.#history.read(minutes, this.now());
  }

  async metrics(withStore: boolean): Promise<string> {
    const own = await this.backend.metrics.registry.metrics();
    return withStore ? `${own}\n${await deploymentMetrics(await this.stats().catch(() => undefined))}` : own;
  }

  /** Rejects as `unavailable` unless the store would accept a submit now. */
  async checkStore(): Promise<void> {
    const { store } = this.backend;
    await store.write({}, READY_TIMEOUT_MS);
    const refusal = store.durability?.refusal();
    if (refusal) throw refusal;
  }

  /** Submits are still accepted, and attempts that are running finish. */
  async pause(task: string, paused: boolean): Promise<void> {
    const { store, events } = this.backend;
    // A paused task can be resumed even if no process serves it and it has no operations.
    const isPaused = (await store.oversight.counts()).tasks.some((each) => each.task === task && each.paused);
    if (!isPaused) await requireTask(this.backend, task);
    await store.oversight.pause(task, paused);
    events.emit('work');
  }
}
