import type { JournalAnswer } from '../steps/host.js';
import { currentAttempt, outsideAttempt } from '../task/current-attempt.js';
import { isBuiltIn, type Task } from '../task/task.js';
import { captureOutput } from '../telemetry/output.js';
import { Handlers } from './child/handlers.js';
import { LoopWatch } from './child/loop-watch.js';
import type { Host } from './host.js';
import type { HandlerSetup, Job, Report, StopReason } from './messages.js';
import { type Runner, type RunnerListener, reportDelays } from './runner.js';

/** Runs handlers on the worker's own event loop. It cannot kill one, so it abandons it, and ignores its outcome. */
export class LocalRunner implements Runner {
  readonly unrunnableTasks: ReadonlySet<string> = new Set();
  readonly isolatedTasks: ReadonlySet<string> = new Set();
  readonly isolatedSlots = 0;
  readonly #handlers: Handlers;
  /** Unset if every task is built in, since tracking attempts slows every promise in the process. */
  readonly #watch: LoopWatch | undefined;
  #listener: RunnerListener | undefined;

  constructor(tasks: Task[], setup: HandlerSetup, host?: Host) {
    if (tasks.some(({ name }) => !isBuiltIn(name))) {
      captureOutput(() => currentAttempt.getStore() !== undefined);
      this.#watch = new LoopWatch(
        (blockage) => this.#listener && reportDelays(this.#listener, this.#handlers.keys, blockage),
      );
    }
    const post = (report: Report): void => outsideAttempt(() => this.#listener?.report(report));
    this.#handlers = new Handlers(tasks, setup, { post, flush: async () => undefined }, { host, watch: this.#watch });
  }

  async start(listener: RunnerListener): Promise<void> {
    this.#listener = listener;
  }

  run(job: Job): void {
    this.#listener?.report({ kind: 'started', key: job.key });
    this.#handlers.run(job);
  }

  abort(key: number, reason: StopReason): void {
    this.#handlers.abort(key, reason);
  }

  answer(key: number, number: number, answer: JournalAnswer): void {
    this.#handlers.answer(key, number, answer);
  }

  kill(key: number): boolean {
    this.#handlers.abandon(key);
    return false;
  }

  async close(): Promise<void> {
    await Promise.all([this.#handlers.close(), this.#watch?.close()]);
  }
}
