/**
 * Callers who wait for an outcome, each under a key. A hint or a slow poll starts one read for all of them, which finds
 * the keys whose wait is over. The more waiters there are, the rarer that read.
 */
import { BusyMap } from '../../protocol/busy-map.js';
import type { StoreEvents } from '../../store/events.js';
import type { Store } from '../../store/store.js';

const SLOW_POLL_MS = 1000;
const PAUSE_MS_PER_CALLER = 0.05;
const READ_BATCH = 1000;
/** Node fires a timer that is longer than this at once. */
const LONGEST_TIMER_MS = 2 ** 31 - 1;

/** How long one caller will wait. */
export class Deadline {
  /** On the clock of `performance.now()`. */
  until: number;
  onAbandon: (() => void) | undefined;

  constructor(ms: number) {
    this.until = performance.now() + ms;
  }

  /** The caller has gone. */
  abandon(): void {
    this.until = 0;
    this.onAbandon?.();
  }
}

interface Woken {
  /** The deadline has passed or been abandoned, or the server is closing: do not wait again. */
  over: boolean;
  success?: { result: string; policy: string };
}

interface Wait {
  woken: Promise<Woken>;
  stop(): void;
}

type Wake = (woken: Woken) => void;

/** Its keys are operations' ids. One that ends in this process wakes its waiters at once. */
export function operationWaiters(store: Store, events: StoreEvents): Waiters {
  const waiters = new Waiters((ids) => store.ended(ids));
  events.on('outcome', waiters.hint).on('ended', (id, success) => waiters.wake(id, { over: false, success }));
  return waiters;
}

export class Waiters {
  readonly #byKey = new BusyMap<string, Set<Wake>>();
  #timer: NodeJS.Timeout | undefined;
  #timerAt = Number.POSITIVE_INFINITY;
  #checking = false;
  #hinted = false;
  #closed = false;

  constructor(private readonly findOver: (keys: string[]) => Promise<string[]>) {}

  add(key: string, deadline: Deadline): Wait {
    const leftMs = deadline.until - performance.now();
    if (this.#closed || leftMs <= 0) return { woken: Promise.resolve({ over: true }), stop: () => undefined };
    const wakes = this.#byKey.get(key) ?? new Set<Wake>();
    this.#byKey.set(key, wakes);
    let resolve: Wake;
    const woken = new Promise<Woken>((resolveWoken) => {
      resolve = resolveWoken;
    });
    const wake: Wake = (how) => {
      clearTimeout(timer);
      if (wakes.delete(wake) && wakes.size === 0) this.#byKey.delete(key);
      resolve(how);
    };
    const stop = (): void => wake({ over: true });
    const timer = leftMs < LONGEST_TIMER_MS ? setTimeout(stop, Math.ceil(leftMs)) : undefined;
    wakes.add(wake);
    deadline.onAbandon = stop;
    this.#checkIn(SLOW_POLL_MS);
    return { woken, stop };
  }

  /** Calls `read` each time that the wait under `key` may be over, until `done` or the deadline. */
  async readUntil<Value>(
    read: () => Promise<Value>,
    done: (value: Value) => boolean,
    deadline: Deadline | undefined,
    key: string,
  ): Promise<Value> {
    for (let waiting = deadline; ; ) {
      // The wait begins before the read, so that no end can slip between the two.
      const wait = waiting && this.add(key, waiting);
      try {
        const value = await read();
        if (!wait || done(value)) return value;
        if ((await wait.woken).over) waiting = undefined;
      } finally {
        wait?.stop();
      }
    }
  }

  /** Ends every wait, and makes later waits end at once. */
  close(): void {
    this.#closed = true;
    clearTimeout(this.#timer);
    for (const key of this.#byKey.keys()) this.wake(key, { over: true });
  }

  wake(key: string, woken: Woken): void {
    for (const wake of this.#byKey.get(key) ?? []) wake(woken);
  }

  readonly hint = (): void => {
    if (this.#byKey.size === 0) return;
    this.#hinted = true;
    this.#checkIn(Math.min(SLOW_POLL_MS, this.#byKey.size * PAUSE_MS_PER_CALLER));
  };

  #checkIn(ms: number): void {
    const at = performance.now() + ms;
    if (this.#checking || this.#byKey.size === 0 || at >= this.#timerAt) return;
    clearTimeout(this.#timer);
    this.#timerAt = at;
    this.#timer = setTimeout(() => void this.#check(), ms);
  }

  async #check(): Promise<void> {
    this.#timerAt = Number.POSITIVE_INFINITY;
    this.#checking = true;
    this.#hinted = false;
    const keys = this.#byKey.keys();
    try {
      for (let start = 0; start < keys.length; start += READ_BATCH) {
        for (const key of await this.findOver(keys.slice(start, start + READ_BATCH))) this.wake(key, { over: false });
      }
    } catch {
      // Callers keep waiting through an outage, which the sweeper reports.
    }
    this.#checking = false;
    if (this.#hinted) this.hint();
    else this.#checkIn(SLOW_POLL_MS);
  }
}
