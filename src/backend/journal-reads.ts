import { setImmediate } from 'node:timers';
import type { JournalPage, JournalRange, Store } from '../store/store.js';

const MAX_BATCH = 100;

/** Reads that begin in one turn of the event loop share a round trip, since attempts that wake together replay together. */
export class JournalReads {
  #batch: { ranges: JournalRange[]; pages: Promise<JournalPage[]> } | undefined;

  constructor(private readonly store: Pick<Store, 'readJournals'>) {}

  async read(range: JournalRange): Promise<JournalPage> {
    if (!this.#batch || this.#batch.ranges.length === MAX_BATCH) {
      const ranges: JournalRange[] = [];
      const pages = new Promise((resolve) => setImmediate(resolve)).then(() => {
        if (this.#batch?.ranges === ranges) this.#batch = undefined;
        return this.store.readJournals(ranges);
      });
      this.#batch = { ranges, pages };
    }
    const { ranges, pages } = this.#batch;
    const index = ranges.push(range) - 1;
    return (await pages)[index] as JournalPage;
  }
}
