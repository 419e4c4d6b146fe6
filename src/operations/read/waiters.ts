/**
 * Callers who wait for an outcome. An operation that ends in this process wakes its waiters at once. For other
 * operations, a hint or a slow poll starts one read for all waiters. The more waiters there are, the rarer that read.
 */
import type { StoreEvents } from '../../store/events.js';
import type { Store } from '../../store/store.js';

const SLOW_POLL_MS = 1000;
const PAUSE_MS_PER_CALLER = 0.05;
const READ_BATCH = 1000;
/** Node fires a timer that is longer than this at once. */
const LONGEST_TIMER_MS = 2 ** 31 - 1;
/** The key for callers who wait for any operation to end. */
const ANY = '';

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

export class Waiters {
  readonly #byId = new Map<string, Set<Wake>>();
  #timer: NodeJS.Timeout | undefined;
  #timerAt = Number.POSITIVE_INFINITY;
  #checking = false;
  #hinted = false;
  #closed = false;

  constructor(
    private readonly store: Store,
    events: StoreEvents,
  ) {
    events.on('outcome', () => this.#hint());
    events.on('ended', (id, success) => {
      this.#wake(id, { over: false, success });
      if (this.#byId.has(ANY)) this.#hint();
    });
  }

  forOperation(id: string, deadline: Deadline): Wait {
    const leftMs = deadline.until - performance.now();
    if (this.#closed || leftMs <= 0) return { woken: Promise.resolve({ over: true }), stop: () => undefined };
    const wakes = this.#byId.get(id) ?? new Set<Wake>();
    this.#byId.set(id, wakes);
    let resolve: Wake;
    const woken = new Promise<Woken>((resolveWoken) => {
      resolve = resolveWoken;
    });
    const wake: Wake = (how) => {
      clearTimeout(timer);
      if (wakes.delete(wake) && wakes.size === 0) this.#byId.delete(id);
      resolve(how);
    };
    const stop = (): void => wake({ over: true });
    const timer = leftMs < LONGEST_TIMER_MS ? setTimeout(stop, Math.ceil(leftMs)) : undefined;
    wakes.add(wake);
    deadline.onAbandon = stop;
    this.#checkIn(SLOW_POLL_MS);
    return { woken, stop };
  }

  /** Calls `read` each time that `id` (by default, any operation) may have ended, until `done` or the deadline. */
  async readUntil<Value>(
    read: () => Promise<Value>,
    done: (value: Value) => boolean,
    deadline?: Deadline,
    id: string = ANY,
  ): Promise<Value> {
    for (let waiting = deadline; ; ) {
      // The wait begins before the read, so that no end can slip between the two.
      const wait = waiting && this.forOperation(id, waiting);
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
    for (const id of [...this.#byId.keys()]) this.#wake(id, { over: true });
  }

  #wake(id: string, woken: Woken): void {
    for (const wake of this.#byId.get(id) ?? []) wake(woken);
  }

  #hint(): void {
    this.#hinted = true;
    this.#checkIn(Math.min(SLOW_POLL_MS, (this.#byId.size + (this.#byId.get(ANY)?.size ?? 0)) * PAUSE_MS_PER_CALLER));
  }

  #checkIn(ms: number): void {
    const at = performance.now() + ms;
    if (this.#checking || this.#byId.size === 0 || at >= this.#timerAt) return;
    clearTimeout(this.#timer);
    this.#timerAt = at;
    this.#timer = setTimeout(() => void this.#check(), ms);
  }

  async #check(): Promise<void> {
    this.#timerAt = Number.POSITIVE_INFINITY;
    this.#checking = true;
    this.#hinted = false;
    this.#wake(ANY, { over: false });
    const ids = [...this.#byId.keys()];
    try {
      for (let start = 0; start < ids.length; start += READ_BATCH) {
        for (const id of await this.store.ended(ids.slice(start, start + READ_BATCH))) this.#wake(id, { over: false });
      }
    } catch {
      // Callers keep waiting through an outage, which the sweeper reports.
    }
    this.#checking = false;
    if (this.#hinted) this.#hint();
    else this.#checkIn(SLOW_POLL_MS);
  }
}
