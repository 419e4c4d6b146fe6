/**
 * Attempts that wake together replay together, so the first pages that they ask for in one turn of the event loop share
 * a round trip. Those pages are short, but each has an entry, which may be large. So if a batch fails, perhaps by taking
 * too long, reads go singly for a while.
 */
import { setImmediate } from 'node:timers';
import type { JournalPage, JournalRange, Store } from '../store/store.js';

const MAX_BATCH = 64;
const FIRST_PAGE_BYTES = 16_384;
const SINGLY_MS = 10_000;

export class JournalReads {
  #batch: { ranges: JournalRange[]; pages: Promise<JournalPage[]> } | undefined;
  #singlyUntil = 0;

  constructor(private readonly store: Pick<Store, 'readJournal' | 'readJournals'>) {}

  async read(range: JournalRange): Promise<JournalPage> {
    if (range.after > 0 || performance.now() < this.#singlyUntil) return this.store.readJournal(range);
    if (!this.#batch || this.#batch.ranges.length === MAX_BATCH) {
      const ranges: JournalRange[] = [];
      this.#batch = { ranges, pages: this.#readSoon(ranges) };
    }
    const { ranges, pages } = this.#batch;
    const index = ranges.push({ ...range, maxBytes: FIRST_PAGE_BYTES }) - 1;
    return (await pages)[index] as JournalPage;
  }

  async #readSoon(ranges: JournalRange[]): Promise<JournalPage[]> {
    await new Promise((resolve) => setImmediate(resolve));
    if (this.#batch?.ranges === ranges) this.#batch = undefined;
    try {
      return await this.store.readJournals(ranges);
    } catch (error) {
      this.#singlyUntil = performance.now() + SINGLY_MS;
      throw error;
    }
  }
}
