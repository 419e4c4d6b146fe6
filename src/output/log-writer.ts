/** Stores one attempt's log lines, from the worker's process. It writes at a bounded rate, and never rejects. */
import { clearTimeout, setTimeout } from 'node:timers';
import {
  addLines,
  blockEntries,
  dropBlocksBefore,
  KEPT_LINES,
  type LogBlock,
  OPEN_BLOCK,
  parseBlock,
} from './log-entries.js';
import type { SideAccess } from './side-access.js';

const SHORTEST_PAUSE_MS = 250;
const LONGEST_PAUSE_MS = 5000;
/** The pause after a write grows with its size, by a millisecond for this many characters. */
const LENGTH_PER_MS = 100;

export class LogWriter {
  /** The lines that are not known to be in a full block of the store. Unset until the store's open block is known. */
  #tail: LogBlock | undefined;
  #fresh: string[] = [];
  #isDirty = false;
  #loading: Promise<void> | undefined;
  #writing: Promise<void> | undefined;
  #timer: NodeJS.Timeout | undefined;
  #pauseMs = SHORTEST_PAUSE_MS;
  #isClosed = false;

  constructor(
    private readonly journal: SideAccess,
    isFirstAttempt: boolean,
  ) {
    if (isFirstAttempt) this.#tail = { first: 1, lines: [] };
    else void this.#load();
  }

  add(lines: string[]): void {
    this.#fresh.push(...lines);
    if (this.#fresh.length > KEPT_LINES) this.#fresh = this.#fresh.slice(-KEPT_LINES);
    this.#isDirty = true;
    this.#schedule();
  }

  /** Resolves once the store has answered for the lines so far. */
  async flush(): Promise<void> {
    if (!this.#tail) await this.#load();
    this.#send();
    await this.#writing;
  }

  /** Resolves once the last lines are on their way, so that they can share a write with the attempt's ending. */
  async close(): Promise<void> {
    this.#isClosed = true;
    clearTimeout(this.#timer);
    if (!this.#tail) await this.#load();
    this.#send();
  }

  #schedule(): void {
    if (this.#timer || this.#isClosed) return;
    const write = async (): Promise<void> => {
      await this.flush();
      this.#timer = undefined;
      if (this.#isDirty) this.#schedule();
    };
    this.#timer = setTimeout(write, this.#pauseMs).unref();
  }

  #load(): Promise<void> {
    this.#loading ??= this.journal.read({ names: [OPEN_BLOCK] }).then(
      ({ entries: [open] }) => {
        this.#tail = open ? parseBlock(open) : { first: 1, lines: [] };
      },
      () => {
        this.#loading = undefined;
      },
    );
    return this.#loading;
  }

  /** Each append repeats whatever an unanswered one held, and replaces it. */
  #send(): void {
    const tail = this.#tail;
    if (!tail || !this.#isDirty) return;
    this.#isDirty = false;
    addLines(tail, this.#fresh.splice(0));
    const entries = blockEntries(tail);
    const end = tail.first + tail.lines.length;
    const length = entries.reduce((sum, { text }) => sum + text.length, 0);
    this.#pauseMs = Math.min(LONGEST_PAUSE_MS, SHORTEST_PAUSE_MS + length / LENGTH_PER_MS);
    this.#writing = this.journal.append(entries).then(
      () => dropBlocksBefore(tail, end),
      () => {
        this.#isDirty = true;
      },
    );
  }
}
