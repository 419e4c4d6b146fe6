/**
 * Tells whose code is blocking the event loop, while it does. The loop leaves two things in shared memory: the attempt
 * whose callback it last entered, and when its next heartbeat is due. A thread reports for as long as that is overdue.
 * Work that yields often never makes it overdue, so the thread also reports whose callback it finds running.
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

  /** Given the id of its worker, the thread reports straight to that, and ends this process if the worker goes. */
  constructor(reportTo: number | ((blockage: Blockage) => void)) {
    const entry = createRequire(import.meta.url).resolve('#built/worker/child/watchdog.js');
    const worker = typeof reportTo === 'number' ? reportTo : undefined;
    const workerData: WatchdogData = { memory: this.#shared.memory, worker };
    // The user's preloads have no business in it.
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
