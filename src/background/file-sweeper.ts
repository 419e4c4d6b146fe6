import type { FileRetention } from '../backend/file-retention.js';
import type { Lease } from '../store/store.js';
import { repeat } from './repeat.js';

const SEARCH_EVERY_MS = 10 * 60_000;
const UPLOADS_EVERY_MS = 10_000;
const BATCH = 100;
/** Past this, folders are left for the next search, so that a slow file store cannot grow our memory. */
const MAX_WAITING = 100_000;

/** Removes files separately from the sweeper, so that a slow file store delays no retry or expiry. */
export class FileSweeper {
  readonly #waiting = { removed: [] as Lease[], lapsed: [] as Lease[] };
  readonly #stopping = new AbortController();
  #removing: Promise<void> | undefined;
  #searching: Promise<void> | undefined;
  #checkingUploads: Promise<void> | undefined;

  constructor(
    private readonly retention: FileRetention,
    private readonly now: () => number,
  ) {}

  /** Searches for orphaned folders now, since the last process may have crashed, and then at intervals. */
  start(): void {
    const { signal } = this.#stopping;
    this.#searching = repeat(SEARCH_EVERY_MS, signal, () => this.retention.discardOrphans(signal));
    this.#checkingUploads = repeat(UPLOADS_EVERY_MS, signal, () => this.retention.discardStaleUploads(this.now()));
  }

  add(why: 'removed' | 'lapsed', attempts: Lease[]): void {
    if (attempts.length === 0 || this.#waiting[why].length >= MAX_WAITING) return;
    this.#waiting[why].push(...attempts);
    this.#removing ??= this.#remove();
  }

  async stop(): Promise<void> {
    this.#stopping.abort();
    await Promise.all([this.#removing, this.#searching, this.#checkingUploads]);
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
