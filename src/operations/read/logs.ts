/** Reads operations' stored log lines. */
import { KEPT_LINES, linesAfter } from '../../output/log-entries.js';
import { hasEnded } from '../../protocol/wire.js';
import type { JournalRange, OperationRecord, Store } from '../../store/store.js';
import { JournalPoller } from './journal-poller.js';
import { requireCursor } from './output.js';
import type { Deadline, Waiters } from './waiters.js';

/** Stores send no hints about logs. */
const POLL_MS = 250;

export interface LogsRead {
  /** Each is the JSON of a `LogLine`. */
  lines: string[];
  next: number;
  done: boolean;
}

export class Logs {
  readonly #poller: JournalPoller;

  constructor(
    private readonly store: Store,
    private readonly waiters: Waiters,
  ) {
    this.#poller = new JournalPoller(store, POLL_MS);
  }

  /** `find` reads the operation. With a deadline, this waits for a line or for the end. */
  async read(id: string, find: () => Promise<OperationRecord>, after: number, deadline?: Deadline): Promise<LogsRead> {
    requireCursor(after);
    const whole: JournalRange = { id, journal: 'logs', after: 0, limit: KEPT_LINES, maxBytes: 2 ** 30 };
    for (let waiting = deadline; ; ) {
      const ending = waiting && this.waiters.add(id, waiting);
      try {
        const done = hasEnded((await find()).status);
        const readAt = performance.now();
        const { entries } = await this.store.readJournal(whole);
        const { lines, next } = linesAfter(entries, after);
        if (!ending || done || lines.length > 0) return { lines, next, done };
        const wait = this.#poller.wait({ ...whole, after: entries.at(-1)?.position ?? 0, limit: 1 }, readAt);
        const woken = await Promise.race([ending.woken, wait.polled.then(() => undefined)]);
        wait.stop();
        if (woken?.over) waiting = undefined;
      } finally {
        ending?.stop();
      }
    }
  }

  close(): void {
    this.#poller.close();
  }
}

/** A `LogPage`. */
export function logsJson({ lines, next, done }: LogsRead): string {
  return `{"logs":[${lines.join(',')}],"next":${next},"done":${done}}`;
}
