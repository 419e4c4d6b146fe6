import { BusyMap } from '../../protocol/busy-map.js';
import type { JournalAnswer } from '../../steps/host.js';
import { currentAttempt } from '../../task/current-attempt.js';
import { programsOf, trackAttemptsPrograms } from '../../task/foreign/spawned.js';
import { isBuiltIn, type Task } from '../../task/task.js';
import type { Host } from '../host.js';
import type { HandlerSetup, Job, StopReason } from '../messages.js';
import type { Ending } from '../port.js';
import type { Channel } from './channel.js';
import { execute } from './execute.js';
import type { LoopWatch } from './loop-watch.js';
import { OrphanedPrograms } from './orphaned-programs.js';
import { Resources } from './resources.js';
import { Run } from './run.js';

/** The attempts that one process is running. */
export class Handlers {
  readonly #resources: Resources;
  readonly #runs = new BusyMap<number, Run>();
  readonly #orphans = new OrphanedPrograms();
  readonly #watch: LoopWatch | undefined;
  readonly #hasUsersCode: boolean;

  constructor(
    tasks: Task[],
    setup: HandlerSetup,
    private readonly channel: Channel,
    { host, watch }: { host?: Host; watch?: LoopWatch } = {},
  ) {
    this.#resources = new Resources(new Map(tasks.map((task) => [task.name, task])), setup, host);
    this.#hasUsersCode = tasks.some(({ name }) => !isBuiltIn(name));
    if (this.#hasUsersCode) trackAttemptsPrograms();
    this.#watch = watch;
    watch?.start(this.#resources, () => this.#runs.size > 0);
  }

  get keys(): Set<number> {
    return new Set(this.#runs.keys());
  }

  /** The job's task must be one of those given to the constructor. */
  run(job: Job): void {
    const { options } = this.#resources.tasks.get(job.task) as Task;
    const run = new Run(job, options, this.#resources, this.channel, this.#onEnd);
    this.#runs.set(job.key, run);
    this.#watch?.enter(job.key);
    if (this.#hasUsersCode) void currentAttempt.run(run, () => execute(run));
    else void execute(run);
  }

  abort(key: number, reason: StopReason): void {
    this.channel.post({ kind: 'aborted', key });
    const run = this.#runs.get(key);
    if (!run) return;
    // The handler's abort listeners run within this call, and count as the attempt's code.
    this.#watch?.enter(key);
    if (this.#hasUsersCode) currentAttempt.run(run, () => run.abort(reason));
    else run.abort(reason);
  }

  answer(key: number, number: number, answer: JournalAnswer): void {
    this.#runs.get(key)?.answer(number, answer);
  }

  /** Ends an attempt that was told to stop, though its handler runs on. */
  abandon(key: number, ending: Ending = { kind: 'timeout' }): void {
    this.#runs.get(key)?.end(ending);
  }

  sendLogLines(key: number): void {
    this.#runs.get(key)?.logLines?.send();
  }

  /** The process is about to exit. */
  sendLastLogLines(): void {
    for (const run of this.#runs.values()) run.logLines?.sendAtExit();
  }

  close(): Promise<void> {
    return this.#resources.close();
  }

  readonly #onEnd = (run: Run): void => {
    this.#runs.delete(run.job.key);
    const programs = run.stopped ? [] : programsOf(run);
    if (programs.length > 0) this.#orphans.add(run, programs, this.#runs.values());
    this.#orphans.ended(run);
  };
}
