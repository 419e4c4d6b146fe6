import type { FileRetention } from '../backend/file-retention.js';
import type { Lease } from '../store/store.js';

const SEARCH_EVERY_MS = 10 * 60_000;
const BATCH = 100;
/** Past this, folders are left for the next search, so that a slow file store cannot grow our memory. */
const MAX_WAITING = 100_000;

/** Removes files separately from the sweeper, so that a slow file store delays no retry or expiry. */
export class FileSweeper {
  readonly #waiting = { removed: [] as Lease[], lapsed: [] as Lease[] };
  readonly #stopping = new AbortController();
  #removing: Promise<void> | undefined;
  #searching: Promise<void> | undefined;
  #timer: NodeJS.Timeout | undefined;

  constructor(private readonly retention: FileRetention) {}

  /** Searches for orphaned folders now, since the last process may have crashed, and then at intervals. */
  start(): void {
    const { signal } = this.#stopping;
    this.#searching = this.retention.discardOrphans(signal).then(() => {
      if (!signal.aborted) this.#timer = setTimeout(() => this.start(), SEARCH_EVERY_MS);
    });
  }

  add(why: 'removed' | 'lapsed', attempts: Lease[]): void {
    if (attempts.length === 0 || this.#waiting[why].length >= MAX_WAITING) return;
    this.#waiting[why].push(...attempts);
    this.#removing ??= this.#remove();
  }

  async stop(): Promise<void> {
    this.#stopping.abort();
    clearTimeout(this.#timer);
    await Promise.all([this.#removing, this.#searching]);
  }

  async #remove(): Promise<void> {
    const { removed, lapsed } = this.#waiting;
    do {
      await this.retention.discardRemoved(removed.splice(0, BATCH));
      await this.retention.discardLapsed(lapsed.splice(0, BATCH));
    } while (removed.length + lapsed.length > 0 && !this.#stopping.signal.aborted);
    this.#removing = undefined;
  }
}
