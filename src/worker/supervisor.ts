/**
 * Gives each job a process of its group, keeps those processes alive, and says who is to blame when one dies. In a
 * shared process nobody is: its attempts end as `displaced`, and come back marked `alone`. Each of those gets a process
 * to itself, where a death can only be its own.
 */
import { availableParallelism } from 'node:os';
import { SetupError } from '../protocol/errors.js';
import type { Log } from '../telemetry/log.js';
import { type Group, Groups, type ServedTask, SHARED } from './groups.js';
import { HandlerProcess } from './handler-process.js';
import type { CallStore } from './host.js';
import type { Blockage, Job, ProcessSetup, Report, StopReason } from './messages.js';
import { Pool } from './pool.js';
import type { Ending } from './port.js';
import { type Runner, type RunnerListener, reportDelays } from './runner.js';
import { TasksFile } from './tasks-file.js';

/** From this many attempts on, giving each its own process would keep the last one waiting. */
const CROWD = 3;
const PRUNE_MS = 5000;
/** An older process may keep a task claimable, and a suspect that needs a new one must not come straight back. */
const SUSPECT_RETRY_MS = 5000;
/** A later process has this long to load the tasks file, and ten times what the first ones took. */
const LOAD_MS = 30_000;

interface SupervisorOptions {
  setup: ProcessSetup;
  tasks: ServedTask[];
  /** The number of shared processes, and the most of any other group. */
  workers: number;
  /** Attempts at once, in all. */
  capacity: number;
  callStore: CallStore;
  log: Log;
}

export class Supervisor implements Runner {
  unable: ReadonlySet<string> = new Set();
  readonly #groups: Groups;
  readonly #pool: Pool;
  readonly #file: TasksFile;
  readonly #hosts = new Map<number, HandlerProcess>();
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
    this.#file = new TasksFile(setup.tasksFile, names, log, () => this.#adjust());
  }

  get rationed(): ReadonlySet<string> {
    return this.#groups.atMostOnce;
  }

  /** Each is sure of a place, and those that wait for a process to start leave half of the slots to other work. */
  get ration(): number {
    const waiting = this.#waitingGroups().filter(({ kind }) => kind === 'private');
    const places = this.#pool.places('private') - new Set(waiting.map(({ name }) => name)).size;
    return Math.min(places, Math.ceil(this.options.capacity / 2) - waiting.length);
  }

  async start(listener: RunnerListener): Promise<void> {
    const startedAt = performance.now();
    this.#listener = listener;
    this.#pruner = setInterval(() => this.#pool.prune(performance.now()), PRUNE_MS).unref();
    await new Promise<void>((resolve, reject) => {
      this.#starting = { resolve, reject };
      this.#adjust();
    });
    this.#loadMs = LOAD_MS + 10 * (performance.now() - startedAt);
  }

  run(job: Job, alone: boolean): void {
    const group = this.#groups.of(job, alone);
    const host = this.#pool.leastBusy(group, job.task);
    const mayWiden = group !== SHARED && host && host.jobs.size > 0 && this.#waiting.size === 0;
    const added = mayWiden ? this.#pool.widen(group, job.task) : undefined;
    if (host) this.#give(job, added ?? host);
    else this.#waiting.set(job.key, { job, alone });
    if (!host || added) this.#adjust();
  }

  abort(key: number, reason: StopReason): void {
    if (this.#waiting.has(key)) this.#handBack(key, 'It had not yet been given a process.');
    else this.#hosts.get(key)?.send({ kind: 'abort', key, reason });
  }

  retire(key: number): void {
    const host = this.#hosts.get(key);
    if (!host || host.retired) return;
    host.retired = true;
    this.#adjust();
  }

  evacuate(key: number): boolean {
    const host = this.#hosts.get(key);
    if (!host) return false;
    if (!host.doomed.has(key)) {
      host.doomed.add(key);
      host.retired = true;
      this.#move((host.jobs.get(key) as Job).task, 'did not stop at its timeout');
      this.#adjust();
    }
    return [...host.jobs.keys()].some((other) => !host.doomed.has(other));
  }

  kill(key: number, cause: string): boolean {
    const host = this.#hosts.get(key);
    host?.kill(cause);
    this.#adjust();
    return host !== undefined && host.jobs.size > 1;
  }

  drain(): void {
    if (this.#state === 'working') this.#state = 'draining';
    this.#adjust();
  }

  async close(): Promise<void> {
    this.#state = 'closed';
    clearInterval(this.#pruner);
    this.#file.close();
    await Promise.all([...this.#pool.processes].map((process) => process.letGo()));
  }

  #waitingGroups(): Group[] {
    return [...this.#waiting.values()].map(({ job, alone }) => this.#groups.of(job, alone));
  }

  #give(job: Job, host: HandlerProcess): void {
    this.#waiting.delete(job.key);
    this.#hosts.set(job.key, host);
    host.run(job);
    // What the attempt leaves behind, such as a timer that throws, must not be charged to the next suspect.
    if (host.group?.kind === 'alone') host.retired = true;
    this.#listener?.report({ kind: 'started', key: job.key });
  }

  /** Places what waits, and starts or lets go of processes to match what is left. */
  #adjust(): void {
    if (this.#state === 'closed') return;
    const pool = this.#pool;
    pool.prune(performance.now());
    let vacancies = this.#groups.anyShared ? this.options.workers - pool.members(SHARED).length : 0;
    for (const spare of pool.spares) {
      if (vacancies <= 0 || spare.state !== 'ready') continue;
      spare.group = SHARED;
      vacancies--;
    }
    for (const { job, alone } of [...this.#waiting.values()]) this.#place(job, alone);
    if (this.#state === 'working') this.#keepSpares(Math.max(0, vacancies));
    this.unable = new Set(this.options.tasks.map(({ name }) => name).filter((task) => !this.#canRun(task)));
    this.#listener?.ready();
  }

  #place(job: Job, alone: boolean): void {
    const { key, task } = job;
    const group = this.#groups.of(job, alone);
    const pool = this.#pool;
    const host = pool.leastBusy(group, task) ?? (group === SHARED ? undefined : pool.enlist(group, task));
    const delayMs = alone ? SUSPECT_RETRY_MS : 0;
    if (host) this.#give(job, host);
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

  /** One for each shared vacancy and each waiting group that has a place, and one more for whichever comes next. */
  #keepSpares(vacancies: number): void {
    const waiting = [...new Map(this.#waitingGroups().map((group) => [group.name, group.kind])).values()];
    let wanted = vacancies + Number(this.#groups.anyApart);
    for (const kind of ['moved', 'private', 'alone'] as const)
      wanted += Math.min(waiting.filter((each) => each === kind).length, this.#pool.places(kind));

    const { spares } = this.#pool;
    const ready = spares.filter(({ state }) => state === 'ready');
    for (const surplus of ready.slice(wanted)) void surplus.letGo();
    const starting = spares.length - ready.length;
    // A few at a time: more would start no sooner, and the first would all start later.
    const most = Math.max(vacancies + 1, availableParallelism()) - starting;
    const needed = this.#file.broken ? 0 : Math.min(most, wanted - spares.length);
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
    // A process from while the file lacked a task makes way for one that has it.
    const found = this.options.tasks.filter(({ name }) => tasks.has(name));
    for (const other of this.#pool.processes)
      if (other.state === 'ready' && found.some(({ name }) => !other.tasks.has(name))) other.retired = true;
    this.#adjust();
    if (this.#pool.spares.some(({ state }) => state === 'starting')) return;
    this.#starting?.resolve();
    this.#starting = undefined;
  }

  #onReport(process: HandlerProcess, report: Report): void {
    if (this.#hosts.get(report.key) !== process) return;
    if (report.kind === 'ended') this.#hosts.delete(report.key);
    this.#listener?.report(report);
    if (report.kind === 'ended' && process.jobs.size === 0 && (process.retired || process.group !== SHARED))
      this.#adjust();
  }

  #onBlocked(process: HandlerProcess, blockage: Blockage): void {
    if (this.#listener) reportDelays(this.#listener, new Set(process.jobs.keys()), blockage);
    const task = process.jobs.get(blockage.holder)?.task;
    if (task === undefined || blockage.sampled || process.group !== SHARED) return;
    if (!this.#groups.blocked(task, blockage.ms, performance.now())) return;
    this.#move(task, 'blocks its event loop');
    // It keeps the process that it is blocking, with whatever it has loaded there, and the other tasks get a new one.
    process.group = this.#groups.ofTask(task);
    if (process.group !== SHARED) this.#adjust();
  }

  #move(task: string, because: string): void {
    if (this.#groups.move(task))
      this.options.log.warn({ task }, `Task "${task}" ${because}, so it gets handler processes of its own.`);
  }

  #onExit(process: HandlerProcess, detail: string): void {
    this.#pool.processes.delete(process);
    if (this.#state === 'closed') return;
    if (this.#starting && !process.wasLetGo) {
      this.#state = 'closed';
      this.#starting.reject(new SetupError(`A handler process could not start. ${detail}`));
      return;
    }
    const { jobs, group } = process;
    if (!process.everReady) {
      if (!process.wasLetGo) this.#file.failed(detail);
    } else if (!process.wasLetGo)
      this.options.log.warn({ process: process.pid, attempts: jobs.size, detail }, 'A handler process ended.');
    const culprit = process.lastTask ?? (group?.kind === 'alone' ? [...jobs.values()][0]?.task : undefined);
    if (culprit !== undefined && !process.wasLetGo) this.#move(culprit, 'ended its process');
    for (const key of jobs.keys()) this.#end(key, endingOf(process, key, detail));
    this.#adjust();
  }

  #handBack(key: number, detail: string, delayMs?: number): void {
    this.#waiting.delete(key);
    this.#end(key, { kind: 'handed-back', detail, notBegun: true, delayMs });
  }

  #end(key: number, ending: Ending): void {
    this.#hosts.delete(key);
    this.#listener?.report({ kind: 'ended', key, ending });
  }
}

function endingOf(process: HandlerProcess, key: number, detail: string): Ending {
  const { group, jobs } = process;
  if (group?.kind === 'alone') return { kind: 'crashed', detail };
  if (process.neverBegan(key)) return { kind: 'displaced', detail, notBegun: true };
  if (group?.kind === 'private' && jobs.size === 1) return { kind: 'crashed', detail };
  return { kind: 'displaced', detail, killedInCrowd: process.killedFromOutside && jobs.size >= CROWD };
}
