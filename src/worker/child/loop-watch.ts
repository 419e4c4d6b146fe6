/**
 * Detects which attempt is blocking the event loop, while it is still blocked. The loop writes two things to shared
 * memory: the attempt whose callback it last entered, and when its next heartbeat is due. A watchdog thread reports for
 * as long as the heartbeat is overdue. Busy code that yields often is never overdue, so the thread also samples.
 */
import { createHook } from 'node:async_hooks';
import { createRequire } from 'node:module';
import { Worker } from 'node:worker_threads';
import { currentAttempt } from '../../task/current-attempt.js';
import type { Blockage } from '../messages.js';
import { BUSY_BEAT_MS, IDLE_BEAT_MS, type WatchdogData, WatchdogMemory } from './watchdog-memory.js';

export class LoopWatch {
  readonly #shared = new WatchdogMemory();
  readonly #thread: Worker;
  #stop: (() => void) | undefined;
  #heartbeat: NodeJS.Timeout | undefined;
  #beatMs = IDLE_BEAT_MS;
  #isBusy: () => boolean = () => false;

  /** Given the worker's process id, the thread reports directly to the worker, and kills this process if it dies. */
  constructor(reportTo: number | ((blockage: Blockage) => void)) {
    const entry = createRequire(import.meta.url).resolve('#built/worker/child/watchdog.js');
    const worker = typeof reportTo === 'number' ? reportTo : undefined;
    const workerData: WatchdogData = { memory: this.#shared.memory, worker };
    // With no flags or environment, the user's preloaded modules do not run in the thread.
    this.#thread = new Worker(entry, { workerData, execArgv: [], env: {} });
    if (typeof reportTo === 'function') this.#thread.on('message', reportTo);
    this.#thread.unref();
  }

  /** Watches the attempts that have these `resources`. */
  start(resources: object, isBusy: () => boolean): void {
    const shared = this.#shared;
    const hook = createHook({
      before() {
        const attempt = currentAttempt.getStore();
        shared.blocker = attempt?.resources === resources ? attempt.job.key : 0;
        shared.inCallback = true;
      },
      after() {
        shared.inCallback = false;
      },
    }).enable();
    this.#stop = () => hook.disable();
    this.#isBusy = isBusy;
    this.#beat();
  }

  /** The attempt's handler is about to be called. */
  enter(key: number): void {
    this.#shared.blocker = key;
    if (this.#beatMs !== BUSY_BEAT_MS) this.#beat();
  }

  async close(): Promise<void> {
    this.#stop?.();
    clearTimeout(this.#heartbeat);
    await this.#thread.terminate();
  }

  #beat(): void {
    clearTimeout(this.#heartbeat);
    this.#beatMs = this.#isBusy() ? BUSY_BEAT_MS : IDLE_BEAT_MS;
    this.#shared.beat(this.#beatMs);
    this.#heartbeat = setTimeout(() => this.#beat(), this.#beatMs).unref();
  }
}
