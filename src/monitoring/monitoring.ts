import type { Backend } from '../backend/backend.js';
import { WORKERS_RECORDS } from '../backend/old-workers.js';
import { requireTask } from '../operations/read/listing.js';
import type { History, Obstacle, Stats, TaskStats, TenantStats, TroubleStats } from '../protocol/stats.js';
import { BATCH_TASK, type ChildCounts, iso, SCHEDULE_TASK } from '../protocol/wire.js';
import { readBlockages, readObstacle, skipGap } from './blockages.js';
import { DeadLetterGroups } from './dead-letter-groups.js';
import type { HeldWaits } from './held-waits.js';
import { HistoryReader } from './history.js';
import { readLostWorkers } from './lost-workers.js';
import { PacedReads } from './paced-reads.js';
import { deploymentMetrics } from './prometheus.js';
import { RetryGroups } from './retry-groups.js';
import { readTenants } from './tenants.js';
import { viewWorker } from './views.js';

const READY_TIMEOUT_MS = 2000;

export interface ScheduledTask {
  task: string;
  cron: string;
  timezone?: string;
  next(after: number): number | undefined;
}

/** The figures that operators read about the whole deployment, and the calls that pause a task or skip a gap. */
export class Monitoring {
  /** Raincheck's own tasks that this process runs, as every other does, whatever tasks it lists. */
  readonly builtInTasks: Set<string> = new Set([BATCH_TASK]);
  readonly #history: HistoryReader;
  readonly #retries: RetryGroups;
  readonly #deadLetters: DeadLetterGroups;
  readonly #tenants = new PacedReads<TenantStats>();
  readonly #children = new PacedReads<ChildCounts>();

  constructor(
    private readonly backend: Backend,
    private readonly schedules: ScheduledTask[],
    /** The store's time. */
    private readonly now: () => number,
    private readonly heldWaits: HeldWaits,
  ) {
    this.#history = new HistoryReader(backend.store);
    this.#retries = new RetryGroups(backend.store, () => this.history(1));
    this.#deadLetters = new DeadLetterGroups(backend.store);
  }

  async stats(): Promise<Stats> {
    const { catalog, store } = this.backend;
    const [read, records] = await Promise.all([store.oversight.counts(), store.oversight.readRecords(WORKERS_RECORDS)]);
    const { now, tasks } = read;
    const heldMs = await this.heldWaits.read(read);
    const workers = records.map(viewWorker);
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
      const workerCount = this.builtInTasks.has(task)
        ? Math.max(1, workers.length)
        : workers.filter((worker) => worker.tasks.includes(task)).length;
      const submittable = catalog.offered.some(({ name }) => name === task);
      return {
        task,
        submittable,
        paused,
        queued,
        ready,
        running,
        waiting,
        failed,
        oldestWaitMs,
        oldestHeldMs: heldMs.get(task),
        workers: workerCount,
      };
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
    const { backend } = this;
    const [deadLetters, retries, blockages, lostWorkers] = await Promise.all([
      this.#deadLetters.read(),
      this.#retries.read(),
      readBlockages(backend),
      readLostWorkers(backend),
    ]);
    return { ...deadLetters, retries, ...blockages, lostWorkers };
  }

  tenants(): Promise<TenantStats> {
    return this.#tenants.read('', () => readTenants(this.backend));
  }

  children(parent: string): Promise<ChildCounts> {
    return this.#children.read(parent, async () => {
      const countedAt = iso(this.now());
      return { counts: await this.backend.store.oversight.countChildren(parent), countedAt };
    });
  }

  obstacle(id: string): Promise<Obstacle> {
    return readObstacle(this.backend, id);
  }

  skipGap(request: unknown): Promise<void> {
    return skipGap(this.backend, request);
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
