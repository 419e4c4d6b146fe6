/** Callers who follow an operation's changes. One poll serves them all, and it is rarer the more there are. */
import { setImmediate as nextTurn } from 'node:timers/promises';
import type { StoreEvents } from '../../store/events.js';
import type { OperationRecord, Store } from '../../store/store.js';

const SHORTEST_PAUSE_MS = 100;
const PAUSE_MS_PER_CALLER = 0.5;
const READ_BATCH = 200;
/** Reading whole records takes at most about a tenth of the time. Until the next is due, a poll only looks for ends. */
const PAUSE_PER_READ_TIME = 9;
const LONGEST_PAUSE_MS = 2000;

/** `gone`: the operation was removed. `over`: the watcher has left, or the server is closing. */
type Update = OperationRecord | 'gone' | 'over';
type Deliver = (update: Update) => void;

export class Watchers {
  readonly #byId = new Map<string, Set<Deliver>>();
  #timer: NodeJS.Timeout | undefined;
  #readAllAt = 0;
  #closed = false;

  constructor(
    private readonly store: Store,
    events: StoreEvents,
  ) {
    events.on('ended', (id) => {
      if (this.#byId.has(id)) void this.#read([id]);
    });
  }

  /** Resolves with the next poll's result. Nothing is buffered between calls, so a slow watcher costs nothing. */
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
      const began = performance.now();
      const readsAll = ids.length <= READ_BATCH || began >= this.#readAllAt;
      for (let start = 0; start < ids.length; start += READ_BATCH) {
        const batch = ids.slice(start, start + READ_BATCH);
        const due = readsAll ? batch : await this.store.ended(batch).catch(() => []);
        if (due.length > 0) await this.#read(due);
        await nextTurn();
      }
      const now = performance.now();
      if (readsAll) this.#readAllAt = now + Math.min(LONGEST_PAUSE_MS, (now - began) * PAUSE_PER_READ_TIME);
      this.#timer = this.#byId.size > 0 ? this.#schedule() : undefined;
    };
    return setTimeout(round, SHORTEST_PAUSE_MS + this.#byId.size * PAUSE_MS_PER_CALLER);
  }

  async #read(ids: string[]): Promise<void> {
    // Serve only those who are waiting now. A later caller may already have seen a newer state than this read finds.
    const asking = ids.map((id) => [...(this.#byId.get(id) ?? [])]);
    // Callers keep watching through an outage, which the sweeper reports.
    const records = await this.store.get(ids).catch(() => []);
    for (const [index, record] of records.entries())
      for (const deliver of asking[index] ?? []) deliver(record ?? 'gone');
  }
}
