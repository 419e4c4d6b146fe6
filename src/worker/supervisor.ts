/**
 * Gives each job a process of its group, keeps those processes alive, and decides which attempt is charged when one
 * dies. If a shared process dies, none is: its attempts end as `displaced`, and are claimed again marked `alone`. Each
 * then gets a process to itself, so a second death can be charged to it.
 */

import { availableParallelism } from 'node:os';
import { BusyMap } from '../protocol/busy-map.js';
import { SetupError } from '../protocol/errors.js';
import type { JournalAnswer } from '../steps/host.js';
import type { Log } from '../telemetry/log.js';
import { type Group, Groups, SHARED, type SupervisedTask } from './groups.js';
import { HandlerProcess } from './handler-process.js';
import type { CallStore } from './host.js';
import type { Blockage, Job, ProcessSetup, Report, StopReason } from './messages.js';
import { Pool } from './pool.js';
import type { Ending } from './port.js';
import { type Runner, type RunnerListener, reportDelays } from './runner.js';
import { TasksFile } from './tasks-file.js';

/** If a process with this many attempts is killed from outside, starting a process for each would take too long. */
const MANY_ATTEMPTS = 3;
const PRUNE_MS = 5000;
/** Delays an `alone` job that got no process. An older process keeps its task claimable, so it would loop. */
const ALONE_RETRY_MS = 5000;
/** A later process has this long to load the tasks file, plus ten times what the first processes took. */
const LOAD_MS = 30_000;

interface SupervisorOptions {
  setup: ProcessSetup;
  tasks: SupervisedTask[];
  /** The number of shared processes, which is also the limit for each other group. */
  workers: number;
  /** Attempts at once, in all. */
  capacity: number;
  callStore: CallStore;
  log: Log;
}

export class Supervisor implements Runner {
  unrunnableTasks: ReadonlySet<string> = new Set();
  readonly #groups: Groups;
  readonly #pool: Pool;
  readonly #file: TasksFile;
  readonly #processByKey = new BusyMap<number, HandlerProcess>();
  /** Jobs that have no process yet, oldest first. */
  readonly #waiting = new Map<number, { job: Job; alone: boolean }>();
  #listener: RunnerListener | undefined;
  #starting: { resolve(): void; reject(error: Error): void } | undefined;
  /** Unset until the worker has started. */
  #loadMs: number | undefined;
  #pruner: NodeJS.Timeout | undefined;
  #state: 'working' | 'draining' | 'closed' = 'working';

  constructor(private readonly options: SupervisorOptions) {
    const { setup, tasks, workers, capacity, log } = options;
    this.#groups = new Groups(tasks);
    this.#pool = new Pool(workers, capacity);
    const names = tasks.map(({ name }) => name);
    this.#file = new TasksFile(setup.tasksFile, names, log, () => this.#reconcile());
  }

  get isolatedTasks(): ReadonlySet<string> {
    return this.#groups.atMostOnce;
  }

  /** Each attempt must be sure to get a process, and those waiting for one may use only half of the worker's slots. */
  get isolatedSlots(): number {
    const waiting = this.#waitingGroups().filter(({ kind }) => kind === 'private');
    const freeSlots = this.#pool.freeSlots('private') - new Set(waiting.map(({ name }) => name)).size;
    return Math.min(freeSlots, Math.ceil(this.options.capacity / 2) - waiting.length);
  }

  async start(listener: RunnerListener): Promise<void> {
    const startedAt = performance.now();
    this.#listener = listener;
    this.#pruner = setInterval(() => this.#pool.prune(performance.now()), PRUNE_MS).unref();
    await new Promise<void>((resolve, reject) => {
      this.#starting = { resolve, reject };
      this.#reconcile();
    });
    this.#loadMs = LOAD_MS + 10 * (performance.now() - startedAt);
  }

  run(job: Job, alone: boolean): void {
    const group = this.#groups.of(job, alone);
    const process = this.#pool.leastBusy(group, job.task);
    const mayScaleUp = group !== SHARED && process && process.jobs.size > 0 && this.#waiting.size === 0;
    const added = mayScaleUp ? this.#pool.scaleUp(group, job.task) : undefined;
    if (process) this.#assign(job, added ?? process);
    else this.#waiting.set(job.key, { job, alone });
    if (!process || added) this.#reconcile();
  }

  abort(key: number, reason: StopReason): void {
    if (this.#waiting.has(key)) this.#handBack(key, 'It had not yet been given a process.');
    else this.#processByKey.get(key)?.send({ kind: 'abort', key, reason });
  }

  answer(key: number, number: number, answer: JournalAnswer): void {
    this.#processByKey.get(key)?.send({ kind: 'journal-answer', key, number, answer });
  }

  retire(key: number): void {
    const process = this.#processByKey.get(key);
    if (!process || process.retired) return;
    process.retired = true;
    this.#reconcile();
  }

  retireBeforeKill(key: number): boolean {
    const process = this.#processByKey.get(key);
    if (!process) return false;
    if (!process.pendingKills.has(key)) {
      process.pendingKills.add(key);
      process.retired = true;
      this.#move((process.jobs.get(key) as Job).task, 'did not stop at its timeout');
      this.#reconcile();
    }
    return process.jobs.keys().some((other) => !process.pendingKills.has(other));
  }

  kill(key: number, cause: string): boolean {
    const process = this.#processByKey.get(key);
    process?.kill(cause);
    this.#reconcile();
    return process !== undefined && process.jobs.size > 1;
  }

  drain(): void {
    if (this.#state === 'working') this.#state = 'draining';
    this.#reconcile();
  }

  async close(): Promise<void> {
    this.#state = 'closed';
    clearInterval(this.#pruner);
    this.#file.close();
    await Promise.all([...this.#pool.processes].map((process) => process.shutDown()));
  }

  #waitingGroups(): Group[] {
    return [...this.#waiting.values()].map(({ job, alone }) => this.#groups.of(job, alone));
  }

  #assign(job: Job, process: HandlerProcess): void {
    this.#waiting.delete(job.key);
    this.#processByKey.set(job.key, process);
    process.run(job);
    // Never reuse the process: what the attempt leaves, such as a timer that throws, would be charged to the next.
    if (process.group?.kind === 'alone') process.retired = true;
    this.#listener?.report({ kind: 'started', key: job.key });
  }

  /** Gives waiting jobs to processes, then starts or shuts down processes to match the remaining demand. */
  #reconcile(): void {
    if (this.#state === 'closed') return;
    const pool = this.#pool;
    pool.prune(performance.now());
    let missingShared = this.#groups.anyShared ? this.options.workers - pool.members(SHARED).length : 0;
    for (const spare of pool.spares) {
      if (missingShared <= 0 || spare.state !== 'ready') continue;
      spare.group = SHARED;
      missingShared--;
    }
    for (const { job, alone } of [...this.#waiting.values()]) if (this.#waiting.has(job.key)) this.#place(job, alone);
    if (this.#state === 'working') this.#keepSpares(Math.max(0, missingShared));
    this.unrunnableTasks = new Set(this.options.tasks.map(({ name }) => name).filter((task) => !this.#canRun(task)));
    this.#listener?.ready();
  }

  #place(job: Job, alone: boolean): void {
    const { key, task } = job;
    const group = this.#groups.of(job, alone);
    const pool = this.#pool;
    const process = pool.leastBusy(group, task) ?? (group === SHARED ? undefined : pool.assignSpare(group, task));
    const delayMs = alone ? ALONE_RETRY_MS : 0;
    if (process) this.#assign(job, process);
    else if (this.#state === 'draining') this.#handBack(key, 'The worker was shutting down.');
    else if (this.#file.missing.has(task)) this.#handBack(key, `The tasks file no longer exports "${task}".`);
    else if (this.#file.broken) this.#handBack(key, 'No handler process could start.', delayMs);
  }

  #canRun(task: string): boolean {
    if (this.#file.missing.has(task)) return false;
    const group = this.#groups.ofTask(task);
    if (group && this.#pool.leastBusy(group, task)) return true;
    return group !== SHARED && !this.#file.broken;
  }

  /** Wants a spare for each missing shared process and each waiting group that has a free slot, plus one in reserve. */
  #keepSpares(missingShared: number): void {
    const waiting = [...new Map(this.#waitingGroups().map((group) => [group.name, group.kind])).values()];
    let wanted = missingShared + Number(this.#groups.anyIsolated);
    for (const kind of ['moved', 'private', 'alone'] as const)
      wanted += Math.min(waiting.filter((each) => each === kind).length, this.#pool.freeSlots(kind));

    const { spares } = this.#pool;
    const ready = spares.filter(({ state }) => state === 'ready');
    for (const surplus of ready.slice(wanted)) void surplus.shutDown();
    const starting = spares.length - ready.length;
    // Start only a few at once. More would compete for the CPUs, and delay the first ones.
    const maxToStart = Math.max(missingShared + 1, availableParallelism()) - starting;
    const needed = this.#file.broken ? 0 : Math.min(maxToStart, wanted - spares.length);
    const count = Math.max(needed, Number(this.#file.dueForRetry && starting === 0));
    for (let started = 0; started < count; started++) this.#spawn();
  }

  #spawn(): void {
    const started = new HandlerProcess(this.options.setup, {
      ready: (process) => this.#onReady(process),
      report: (process, report) => this.#onReport(process, report),
      blocked: (process, blockage) => this.#onBlocked(process, blockage),
      exit: (process, cause) => this.#onExit(process, cause),
      callStore: this.options.callStore,
    });
    this.#pool.processes.add(started);
    if (this.#loadMs !== undefined) started.mustLoadWithin(this.#loadMs);
  }

  #onReady({ tasks }: HandlerProcess): void {
    this.#file.loaded(tasks);
    // Retire the processes that loaded the file while it lacked a task that this one has.
    const found = this.options.tasks.filter(({ name }) => tasks.has(name));
    for (const other of this.#pool.processes)
      if (other.state === 'ready' && found.some(({ name }) => !other.tasks.has(name))) other.retired = true;
    this.#reconcile();
    if (this.#pool.spares.some(({ state }) => state === 'starting')) return;
    this.#starting?.resolve();
    this.#starting = undefined;
  }

  #onReport(process: HandlerProcess, report: Report): void {
    if (this.#processByKey.get(report.key) !== process) return;
    if (report.kind === 'ended') this.#processByKey.delete(report.key);
    this.#listener?.report(report);
    if (report.kind === 'ended' && process.jobs.size === 0 && (process.retired || process.group !== SHARED))
      this.#reconcile();
  }

  #onBlocked(process: HandlerProcess, blockage: Blockage): void {
    if (this.#listener) reportDelays(this.#listener, new Set(process.jobs.keys()), blockage);
    const task = process.jobs.get(blockage.blocker)?.task;
    if (task === undefined || blockage.sampled || process.group !== SHARED) return;
    if (!this.#groups.blocked(task, blockage.ms, performance.now())) return;
    this.#move(task, 'blocks its event loop');
    // The task keeps the process that it blocks, with whatever it has loaded there. The other tasks get a new one.
    process.group = this.#groups.ofTask(task);
    if (process.group !== SHARED) this.#reconcile();
  }

  #move(task: string, because: string): void {
    if (this.#groups.move(task))
      this.options.log.warn({ task }, `Task "${task}" ${because}, so it gets handler processes of its own.`);
  }

  #onExit(process: HandlerProcess, detail: string): void {
    this.#pool.processes.delete(process);
    if (this.#state === 'closed') return;
    if (this.#starting && !process.exitRequested) {
      this.#state = 'closed';
      this.#starting.reject(new SetupError(`A handler process could not start. ${detail}`));
      return;
    }
    const { jobs, group } = process;
    if (!process.everReady) {
      if (!process.exitRequested) this.#file.failed(detail);
    } else if (!process.exitRequested)
      this.options.log.warn({ process: process.pid, attempts: jobs.size, detail }, 'A handler process ended.');
    const culprit = process.lastTask ?? (group?.kind === 'alone' ? jobs.values()[0]?.task : undefined);
    if (culprit !== undefined && !process.exitRequested) this.#move(culprit, 'ended its process');
    for (const key of jobs.keys()) this.#end(key, endingOf(process, key, detail));
    this.#reconcile();
  }

  #handBack(key: number, detail: string, delayMs?: number): void {
    this.#waiting.delete(key);
    this.#end(key, { kind: 'handed-back', detail, notBegun: true, delayMs });
  }

  #end(key: number, ending: Ending): void {
    this.#processByKey.delete(key);
    this.#listener?.report({ kind: 'ended', key, ending });
  }
}

function endingOf(process: HandlerProcess, key: number, detail: string): Ending {
  const { group, jobs } = process;
  if (group?.kind === 'alone') return { kind: 'crashed', detail };
  if (process.neverBegan(key)) return { kind: 'displaced', detail, notBegun: true };
  if (group?.kind === 'private' && jobs.size === 1) return { kind: 'crashed', detail };
  return { kind: 'displaced', detail, busyProcessKilled: process.killedFromOutside && jobs.size >= MANY_ATTEMPTS };
}
