/**
 * One reader's place in an operation's output. A position alone says what the reader holds: the values that stood when
 * that position was written. So a reader can resume anywhere, and is told of a reset only if it holds too much.
 */
import type { Entry, JournalPage } from '../store/journal.js';
import { checkpointName, type Emitted, findEntry, parseEntry, resetName, STANDING } from './entries.js';
import { countThrough, NEVER_RESET, nextStanding, type Standing, stands } from './standing.js';

/** What a reader has yet to be told. It obeys the reset first. */
export interface News {
  /** `position` is where the reader resumes once it has obeyed. */
  reset: { keep: number; position: number } | undefined;
  values: (Emitted & { position: number })[];
}

export function isNews({ reset, values }: News): boolean {
  return reset !== undefined || values.length > 0;
}

export class OutputCursor {
  /** The place in the journal after which to read. */
  entry = 0;
  standing: Standing = NEVER_RESET;
  /** How many values the reader holds. */
  #held = 0;
  /** The last position that was looked at. It runs ahead of `position` over what has been withdrawn. */
  #scanned: number;
  #reset: News['reset'];

  constructor(
    /** Of the last value or reset that the reader was given. */
    public position: number,
    private readonly readNamed: (names: string[]) => Promise<Entry[]>,
  ) {
    this.#scanned = position;
  }

  /** Learns of the resets so far, and skips what they withdrew. A cursor that begins after 0 must call this first. */
  async locate(): Promise<void> {
    const { position } = this;
    let found = await this.readNamed([STANDING, resetName(position), checkpointName(position)]);
    const { ranges, through } = findEntry(found, 'standing')?.head ?? NEVER_RESET;
    const standing = { ranges, through };
    const keep = countThrough(standing, position);
    const atReset = findEntry(found, 'reset')?.head;
    const holdsTooMuch = atReset ? atReset.keep > keep : position > 0 && !stands(standing, position);
    const resumeAt = nextStanding(standing, position) - 1;
    if (checkpointName(resumeAt) !== checkpointName(position)) found = await this.readNamed([checkpointName(resumeAt)]);

    this.standing = standing;
    this.#held = keep;
    this.entry = Math.max(this.entry, findEntry(found, 'checkpoint')?.position ?? 0);
    if (!holdsTooMuch) return;
    this.#reset = { keep, position: resumeAt };
    this.position = resumeAt;
  }

  /** Moves past a page that was read after `entry`. */
  async take({ entries, more }: JournalPage): Promise<News> {
    // A reset on a later page may have withdrawn these values.
    if (more) await this.locate();
    const news: News = { reset: this.#reset, values: [] };
    this.#reset = undefined;
    for (const entry of entries) {
      const { head, lines } = parseEntry(entry);
      if (head.kind === 'chunk') this.#addChunk(news, head, lines);
      else if (head.kind === 'reset') this.#addReset(news, head);
      this.entry = Math.max(this.entry, entry.position);
    }
    this.#held += news.values.length;
    this.position = news.values.at(-1)?.position ?? news.reset?.position ?? this.position;
    return news;
  }

  /** A chunk is stored twice if the answer to its first append was lost. */
  #addChunk({ values }: News, { first, step }: { first: number; step?: string }, texts: string[]): void {
    for (let position = Math.max(first, this.#scanned + 1); position < first + texts.length; position++) {
      if (stands(this.standing, position)) values.push({ position, text: texts[position - first] as string, step });
      this.#scanned = position;
    }
  }

  #addReset(news: News, { position, keep }: { position: number; keep: number }): void {
    if (position <= Math.max(this.#scanned, this.standing.through)) return;
    this.#scanned = position;
    if (keep < this.#held) {
      news.reset = { keep, position };
      this.#held = keep;
    }
    news.values.splice(keep - this.#held);
  }
}
