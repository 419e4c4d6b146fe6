/** The memory that an event loop shares with its watchdog thread. */

export const IDLE_BEAT_MS = 250;
export const BUSY_BEAT_MS = 20;
/** The pipe on which a handler process's watchdog writes to the worker: a line of JSON for each blockage. */
export const WATCHDOG_FD = 4;

export interface WatchdogData {
  memory: SharedArrayBuffer;
  /** The id of the worker's process, if that is not this one. */
  worker: number | undefined;
}

/** A clock that every thread shares. */
export function monotonicMs(): number {
  return Number(process.hrtime.bigint()) / 1e6;
}

export class WatchdogMemory {
  readonly #numbers: Float64Array;
  readonly #beatMs: Int32Array;

  constructor(readonly memory: SharedArrayBuffer = new SharedArrayBuffer(32)) {
    this.#numbers = new Float64Array(memory, 0, 3);
    this.#beatMs = new Int32Array(memory, 24, 1);
  }

  /** The key of the attempt whose code the loop last entered, or 0 if that code belongs to no attempt. */
  get blocker(): number {
    return this.#numbers[0] as number;
  }

  set blocker(key: number) {
    this.#numbers[0] = key;
  }

  /** The loop has not yet left the callback that it last entered. */
  get inCallback(): boolean {
    return this.#numbers[2] === 1;
  }

  set inCallback(inside: boolean) {
    this.#numbers[2] = inside ? 1 : 0;
  }

  /** When the next heartbeat is due. It is infinity before the first heartbeat. */
  get dueAt(): number {
    return this.#numbers[1] || Number.POSITIVE_INFINITY;
  }

  beat(nextInMs: number): void {
    this.#numbers[1] = monotonicMs() + nextInMs;
    if (Atomics.exchange(this.#beatMs, 0, nextInMs) !== nextInMs) Atomics.notify(this.#beatMs, 0);
  }

  /** Blocks the thread for one heartbeat interval, or until that changes. Returns true if it was the busy interval. */
  waitOneBeat(): boolean {
    const beatMs = Atomics.load(this.#beatMs, 0);
    Atomics.wait(this.#beatMs, 0, beatMs, beatMs || IDLE_BEAT_MS);
    return beatMs === BUSY_BEAT_MS;
  }
}
