/**
 * Reads side journals for all of a gateway's callers, in batches. A hint, or else a slow poll, starts one round for
 * everyone who waits. The more they are, the longer the pause after it, so load makes larger pages and not more reads.
 */
import { clearTimeout, setImmediate, setTimeout } from 'node:timers';
import { setImmediate as nextTurn } from 'node:timers/promises';
import type { JournalPage, JournalRange, Store } from '../../store/store.js';

const READ_BATCH = 500;
const PAUSE_MS_PER_RANGE = 0.04;

/** `readAt` is a `performance.now()` time, no later than the start of the read. */
export interface PolledPage {
  page: JournalPage;
  readAt: number;
}

export interface PageWait {
  /** Resolves to a page that has entries or, after `stop`, to nothing. */
  polled: Promise<PolledPage | undefined>;
  stop(): void;
}

interface Waiter {
  range: JournalRange;
  readAt: number;
  resolve(polled?: PolledPage): void;
}

export class JournalPoller {
  readonly #waiters = new Set<Waiter>();
  #hintedAt = 0;
  #pausedUntil = 0;
  #isWanted = false;
  #isBusy = false;
  #slowPoll: NodeJS.Timeout | undefined;
  #isClosed = false;

  constructor(
    private readonly store: Store,
    private readonly slowPollMs: number,
  ) {}

  /** Waits for entries in the range. The caller last found none in a read that began at `readAt`, or passes 0. */
  wait(range: JournalRange, readAt: number): PageWait {
    const waiter: Waiter = { range, readAt, resolve: () => undefined };
    const polled = new Promise<PolledPage | undefined>((resolve) => {
      waiter.resolve = resolve;
    });
    this.#waiters.add(waiter);
    if (readAt <= this.#hintedAt) this.#want();
    if (!this.#isClosed) this.#slowPoll ??= setTimeout(this.#pollSlowly, this.slowPollMs).unref();
    return { polled, stop: () => this.#answer(waiter) };
  }

  readonly hint = (): void => {
    this.#hintedAt = performance.now();
    if (this.#waiters.size > 0) this.#want();
  };

  /** Reads no more. Callers stop their own waits. */
  close(): void {
    this.#isClosed = true;
    clearTimeout(this.#slowPoll);
  }

  readonly #pollSlowly = (): void => {
    this.hint();
    this.#slowPoll = this.#waiters.size > 0 ? this.#slowPoll?.refresh() : undefined;
  };

  #want(): void {
    this.#isWanted = true;
    if (this.#isBusy) return;
    this.#isBusy = true;
    const pauseMs = this.#pausedUntil - performance.now();
    if (pauseMs < 1) setImmediate(this.#round);
    else setTimeout(this.#round, pauseMs);
  }

  readonly #round = async (): Promise<void> => {
    this.#isWanted = false;
    const groups = this.#dueByRange();
    for (let start = 0; start < groups.length && !this.#isClosed; start += READ_BATCH) {
      if (start > 0) await nextTurn();
      await this.#read(groups.slice(start, start + READ_BATCH));
    }
    this.#pausedUntil = performance.now() + groups.length * PAUSE_MS_PER_RANGE;
    this.#isBusy = false;
    if (this.#isWanted) this.#want();
  };

  /** Readers at the same place in one journal share a read. */
  #dueByRange(): Waiter[][] {
    const groups = new Map<string, Waiter[]>();
    for (const waiter of this.#waiters) {
      if (waiter.readAt > this.#hintedAt) continue;
      const key = `${waiter.range.id} ${waiter.range.after}`;
      const group = groups.get(key);
      if (group) group.push(waiter);
      else groups.set(key, [waiter]);
    }
    return [...groups.values()];
  }

  async #read(groups: Waiter[][]): Promise<void> {
    const readAt = performance.now();
    // Callers keep waiting through an outage, which the sweeper reports.
    const pages = await this.store.readJournals(groups.map(([first]) => (first as Waiter).range)).catch(() => []);
    for (const [index, page] of pages.entries()) {
      for (const waiter of groups[index] ?? []) {
        waiter.readAt = readAt;
        if (page.entries.length > 0) this.#answer(waiter, { page, readAt });
      }
    }
  }

  #answer(waiter: Waiter, polled?: PolledPage): void {
    this.#waiters.delete(waiter);
    waiter.resolve(polled);
  }
}
