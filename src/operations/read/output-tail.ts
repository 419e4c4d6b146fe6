import { isNews, type News, OutputCursor } from '../../output/cursor.js';
import type { JournalPage, JournalRange, Store } from '../../store/store.js';
import type { JournalPoller, PageWait } from './journal-poller.js';

const PAGE = { limit: 1000, maxBytes: 2 ** 18 };
/** A round of the poller holds a page for each reader, so those pages are smaller. */
const POLLED_PAGE = { limit: 1000, maxBytes: 2 ** 15 };
const ACTIVE_MS = 5000;

/** Most who watch an operation get no output. They are polled apart, so that their number delays no active reader. */
export interface OutputPollers {
  active: JournalPoller;
  idle: JournalPoller;
}

/** Reads one operation's output for one caller. It reads only when asked, so a slow caller costs one page. */
export class OutputTail {
  /** False if the last read reached the end of what was stored. */
  hasMore: boolean;
  readonly #cursor: OutputCursor;
  #needsLocating: boolean;
  #readAt = 0;
  #activeUntil = 0;
  #wait: PageWait | undefined;
  #isInterrupted = false;

  constructor(
    private readonly store: Store,
    private readonly pollers: OutputPollers,
    private readonly id: string,
    after: number,
  ) {
    const readNamed = async (names: string[]) => (await store.readJournal({ id, journal: 'output', names })).entries;
    this.#cursor = new OutputCursor(after, readNamed);
    this.hasMore = this.#needsLocating = after > 0;
  }

  get position(): number {
    return this.#cursor.position;
  }

  /** The next page of what is stored now. */
  async read(): Promise<News> {
    if (this.#needsLocating) await this.#cursor.locate();
    this.#needsLocating = false;
    for (;;) {
      const readAt = performance.now();
      const news = await this.#take(await this.store.readJournal(this.#range(PAGE)), readAt);
      if (isNews(news) || !this.hasMore) return news;
    }
  }

  /** Waits for news. Resolves to nothing if `interrupt` is called first, or has been since the last such answer. */
  async next(): Promise<News | undefined> {
    while (!this.#isInterrupted) {
      const news = await (this.hasMore ? this.read() : this.#poll());
      if (news && isNews(news)) return news;
    }
    this.#isInterrupted = false;
    return undefined;
  }

  readonly interrupt = (): void => {
    this.#isInterrupted = true;
    this.#wait?.stop();
  };

  async #poll(): Promise<News | undefined> {
    const { active, idle } = this.pollers;
    this.#wait = (performance.now() < this.#activeUntil ? active : idle).wait(this.#range(POLLED_PAGE), this.#readAt);
    const polled = await this.#wait.polled;
    this.#wait = undefined;
    return polled && this.#take(polled.page, polled.readAt);
  }

  #take(page: JournalPage, readAt: number): Promise<News> {
    this.hasMore = page.more;
    this.#readAt = readAt;
    if (page.entries.length > 0) this.#activeUntil = readAt + ACTIVE_MS;
    return this.#cursor.take(page);
  }

  #range({ limit, maxBytes }: typeof PAGE): JournalRange {
    return { id: this.id, journal: 'output', after: this.#cursor.entry, limit, maxBytes };
  }
}
