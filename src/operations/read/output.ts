/** Reads operations' output: a page at a time, or as it comes. */
import { isNews, type News } from '../../output/cursor.js';
import { invalid } from '../../protocol/errors.js';
import { shown } from '../../protocol/keys.js';
import { hasEnded } from '../../protocol/wire.js';
import type { StoreEvents } from '../../store/events.js';
import type { OperationRecord, Store } from '../../store/store.js';
import { JournalPoller } from './journal-poller.js';
import { type OutputPollers, OutputTail } from './output-tail.js';
import type { Deadline, Waiters } from './waiters.js';

const SLOW_POLL_MS = 1000;
const KEPT_TAILS = 5000;

export type { News };

export interface OutputRead extends News {
  /** The position to read after next. */
  next: number;
  /** The operation has ended, and there is no output after this. */
  done: boolean;
}

/** A change in the operation, with the position of the output that was yielded before it, or more output. */
export type Followed = { record: OperationRecord; position: number } | (News & { record?: undefined });

export class Outputs {
  readonly #pollers: OutputPollers;
  /** Where recent pages ended, oldest first, so that a caller who comes back for the next needs no search. */
  readonly #tails = new Map<string, OutputTail>();

  constructor(
    private readonly store: Store,
    events: StoreEvents,
    private readonly waiters: Waiters,
  ) {
    this.#pollers = { active: new JournalPoller(store, SLOW_POLL_MS), idle: new JournalPoller(store, SLOW_POLL_MS) };
    events.on('output', this.#pollers.active.hint).on('output', this.#pollers.idle.hint);
  }

  /** `find` reads the operation, if the caller may. With a deadline, this waits for news or for the end. */
  async read(
    id: string,
    find: () => Promise<OperationRecord>,
    after: number,
    deadline?: Deadline,
  ): Promise<OutputRead> {
    requireCursor(after);
    let tail: OutputTail | undefined;
    for (let waiting = deadline; ; ) {
      // The wait begins before the read, so that no end can slip between the two.
      const ending = waiting && this.waiters.add(id, waiting);
      let isListening = true;
      try {
        // Output is stored before the ending, so a page that is read after an ended record lacks nothing.
        const record = await find();
        const isOver = hasEnded(record.status);
        tail ??= this.#takeTail(record, after);
        const { interrupt } = tail;
        const waits = ending !== undefined && !isOver;
        void ending?.woken.then(({ over }) => {
          if (!isListening || !waits) return;
          if (over) waiting = undefined;
          interrupt();
        });
        const news = await (waits ? tail.next() : tail.read());
        if (news) {
          const done = isOver && !tail.hasMore;
          if (!done) this.#keepTail(record, tail);
          return { ...news, next: tail.position, done };
        }
      } finally {
        isListening = false;
        ending?.stop();
      }
    }
  }

  /** Merges the output into `records`. A record that has ended comes after all of it. */
  async *follow(id: string, records: AsyncGenerator<OperationRecord>, after: number): AsyncGenerator<Followed> {
    requireCursor(after);
    const tail = new OutputTail(this.store, this.#pollers, id, after);
    for (let change = await records.next(); !change.done; ) {
      const record = change.value;
      const isOver = hasEnded(record.status);
      for (let more = isOver; more; more = tail.hasMore) {
        const news = await tail.read();
        if (isNews(news)) yield news;
      }
      yield { record, position: tail.position };
      if (isOver) return;
      const changing = records.next();
      changing.then(tail.interrupt, tail.interrupt);
      for (let news = await tail.next(); news; news = await tail.next()) yield news;
      change = await changing;
    }
  }

  close(): void {
    this.#pollers.active.close();
    this.#pollers.idle.close();
  }

  #takeTail(record: OperationRecord, after: number): OutputTail {
    const key = tailKey(record, after);
    const kept = this.#tails.get(key);
    this.#tails.delete(key);
    return kept ?? new OutputTail(this.store, this.#pollers, record.id, after);
  }

  #keepTail(record: OperationRecord, tail: OutputTail): void {
    this.#tails.set(tailKey(record, tail.position), tail);
    if (this.#tails.size > KEPT_TAILS) this.#tails.delete(this.#tails.keys().next().value as string);
  }
}

/** An id can come back after its operation was removed, and then has a new journal. */
function tailKey({ id, createdAt }: OperationRecord, position: number): string {
  return `${id} ${createdAt} ${position}`;
}

export function requireCursor(after: number): void {
  if (Number.isSafeInteger(after) && after >= 0) return;
  throw invalid(`"after" must be 0, or the "next" of an earlier answer, not ${shown(after)}.`);
}

/** An `OutputPage`, with each value as it was stored. */
export function outputJson({ reset, values, next, done }: OutputRead): string {
  const output = values.map(({ position, text }) => `{"position":${position},"value":${text}}`);
  return `{${reset ? `"reset":{"keep":${reset.keep}},` : ''}"output":[${output.join(',')}],"next":${next},"done":${done}}`;
}
