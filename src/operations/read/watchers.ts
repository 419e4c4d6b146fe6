/** Callers who follow an operation as it changes. One read serves them all, and the more there are, the less often. */
import { setImmediate as nextTurn } from 'node:timers/promises';
import type { StoreEvents } from '../../store/events.js';
import type { OperationRecord, Store } from '../../store/store.js';

const SHORTEST_PAUSE_MS = 100;
const PAUSE_MS_PER_CALLER = 0.5;
const READ_BATCH = 200;

/** `over`: the watcher has left, or the server is closing. */
type Update = OperationRecord | 'gone' | 'over';
type Deliver = (update: Update) => void;

export class Watchers {
  readonly #byId = new Map<string, Set<Deliver>>();
  #timer: NodeJS.Timeout | undefined;
  #closed = false;

  constructor(
    private readonly store: Store,
    events: StoreEvents,
  ) {
    events.on('ended', (id) => {
      if (this.#byId.has(id)) void this.#read([id]);
    });
  }

  /** The operation at the next read. Nothing is kept for a watcher that is not asking, so a slow one costs nothing. */
  next(id: string, signal: AbortSignal): Promise<Update> {
    if (this.#closed || signal.aborted) return Promise.resolve('over');
    return new Promise((resolve) => {
      const watchers = this.#byId.get(id) ?? new Set<Deliver>();
      const leave = (): void => deliver('over');
      const deliver: Deliver = (update) => {
        signal.removeEventListener('abort', leave);
        if (watchers.delete(deliver) && watchers.size === 0) this.#byId.delete(id);
        resolve(update);
      };
      signal.addEventListener('abort', leave);
      this.#byId.set(id, watchers.add(deliver));
      this.#timer ??= this.#schedule();
    });
  }

  close(): void {
    this.#closed = true;
    clearTimeout(this.#timer);
    for (const watchers of [...this.#byId.values()]) for (const deliver of [...watchers]) deliver('over');
  }

  #schedule(): NodeJS.Timeout {
    const round = async (): Promise<void> => {
      const ids = [...this.#byId.keys()];
      for (let start = 0; start < ids.length; start += READ_BATCH) {
        await this.#read(ids.slice(start, start + READ_BATCH));
        await nextTurn();
      }
      this.#timer = this.#byId.size > 0 ? this.#schedule() : undefined;
    };
    return setTimeout(round, SHORTEST_PAUSE_MS + this.#byId.size * PAUSE_MS_PER_CALLER);
  }

  async #read(ids: string[]): Promise<void> {
    // Whoever asks after this may have seen something later than what it will answer.
    const asking = ids.map((id) => [...(this.#byId.get(id) ?? [])]);
    // They go on watching through an outage, which the sweeper reports.
    const records = await this.store.get(ids).catch(() => []);
    for (const [index, record] of records.entries())
      for (const deliver of asking[index] ?? []) deliver(record ?? 'gone');
  }
}
