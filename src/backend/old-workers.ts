/**
 * Tells whether workers of c089dab still share the store, as they do during a rolling upgrade. Until they have gone, what
 * that release could do is stored as it stored it, so that only a new feature shuts them out. See CHANGELOG.md.
 */
import type { Store } from '../store/store.js';
import { hasUploads, sentText } from '../task/stored-input.js';

export const WORKERS_RECORDS = 'workers';
/** In the status record of every worker since that release. */
export const WORKER_FORMAT = 2;

const LOOK_EVERY_MS = 2000;
/** A worker that is restarting has no record, so the search ends only after a minute of finding none. */
const EMPTY_LOOKS = 30;

export class OldWorkers {
  areRunning = false;
  #looksLeft = EMPTY_LOOKS;
  #timer: NodeJS.Timeout | undefined;
  #isStopped = false;

  constructor(private readonly store: Store) {}

  /** Resolves after the first look. */
  async watch(): Promise<void> {
    try {
      const records = await this.store.oversight.readRecords(WORKERS_RECORDS);
      this.areRunning = records.some(({ text }) => JSON.parse(text).format === undefined);
      this.#looksLeft = this.areRunning ? EMPTY_LOOKS : this.#looksLeft - 1;
    } catch {
      // The sweeper reports an outage.
    }
    if (this.#looksLeft > 0 && !this.#isStopped) this.#timer = setTimeout(() => this.watch(), LOOK_EVERY_MS).unref();
  }

  stop(): void {
    this.#isStopped = true;
    clearTimeout(this.#timer);
  }

  /** An old worker would take an input that has pins for what the caller sent. Without them, each attempt fills in defaults. */
  readable(input: string): string {
    return this.areRunning && !hasUploads(input) ? sentText(input) : input;
  }
}
