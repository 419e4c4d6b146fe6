/** Whole lines on their way to a reader who may be slow, stopped or gone. Nothing here ever waits for that reader. */

/** Past this much held, lines are dropped. */
export const MOST_HELD_BYTES: number = 4 * 2 ** 20;
/** A pipe takes a write of this size whole or not at all, so another process's line cannot land inside one of ours. */
const ATOMIC_BYTES = 4096;
const FIRST_RETRY_MS = 1;
const RAREST_RETRY_MS = 100;
const NEWLINE = 10;

export interface Sink {
  /** Answers how many bytes it took, which is 0 while it is full. Throws if it is closed. */
  write(bytes: Buffer): number;
  /** The line that tells its reader of a gap. */
  notice(dropped: number): string;
  /** It has begun to refuse lines. */
  failed(error: unknown): void;
}

interface Held {
  bytes: Buffer;
  /** For a notice: the count that would be lost with it. */
  standsFor?: number;
}

export class OutputQueue {
  /** In two stacks, since taking from the front of a long array is slow. The next to go is the last of `#front`. */
  #front: Held[] = [];
  #back: Held[] = [];
  #heldBytes = 0;
  #dropped = 0;
  #failing = false;
  #retry: NodeJS.Timeout | undefined;
  #retryMs = FIRST_RETRY_MS;

  constructor(private readonly sink: Sink) {}

  get heldBytes(): number {
    return this.#heldBytes;
  }

  /** The lines that the reader has neither been given nor told of. */
  get unwritten(): number {
    return [...this.#front, ...this.#back].reduce((sum, held) => sum + linesIn(held), this.#dropped);
  }

  /** `lines` ends with a line break. */
  write(lines: Buffer): void {
    // A burst fires no timers, so the reader also gets its turn before anything is dropped.
    if (this.#isFull()) this.flush();
    if (this.#isFull()) {
      this.#dropped += linesIn({ bytes: lines });
      return;
    }
    this.#holdNotice();
    this.#hold({ bytes: lines });
    if (!this.#retry) this.flush();
  }

  /** Writes what the reader has room for. */
  flush(): void {
    for (let next = this.#next(); next; next = this.#next()) {
      if (this.#send(next)) continue;
      this.#retry ??= setTimeout(() => {
        this.#retry = undefined;
        this.#retryMs = Math.min(RAREST_RETRY_MS, this.#retryMs * 2);
        this.flush();
      }, this.#retryMs).unref();
      return;
    }
  }

  /** Once it drops, it goes on until half has been read, so that there is one gap and not many. */
  #isFull(): boolean {
    return this.#heldBytes >= (this.#dropped > 0 ? MOST_HELD_BYTES / 2 : MOST_HELD_BYTES);
  }

  #hold(held: Held): void {
    this.#back.push(held);
    this.#heldBytes += held.bytes.length;
  }

  #holdNotice(): void {
    if (this.#dropped === 0) return;
    this.#hold({ bytes: Buffer.from(this.sink.notice(this.#dropped)), standsFor: this.#dropped });
    this.#dropped = 0;
  }

  #next(): Held | undefined {
    if (this.#heldBytes === 0 && !this.#failing) this.#holdNotice();
    if (this.#front.length === 0) [this.#front, this.#back] = [this.#back.reverse(), this.#front];
    return this.#front.at(-1);
  }

  /** Answers false if the reader has no room. */
  #send(held: Held): boolean {
    const { bytes } = held;
    const end = bytes.lastIndexOf(NEWLINE, ATOMIC_BYTES - 1) + 1 || bytes.indexOf(NEWLINE) + 1;
    let taken = bytes.length;
    try {
      taken = this.sink.write(bytes.subarray(0, end));
      if (taken === 0) return false;
      this.#failing = false;
      this.#retryMs = FIRST_RETRY_MS;
    } catch (error) {
      this.#dropped += linesIn(held);
      // Later, since what it does about it may come back here.
      if (!this.#failing) queueMicrotask(() => this.sink.failed(error));
      this.#failing = true;
    }
    this.#heldBytes -= taken;
    held.bytes = bytes.subarray(taken);
    if (held.bytes.length === 0) this.#front.pop();
    return true;
  }
}

function linesIn({ bytes, standsFor }: Held): number {
  if (standsFor !== undefined) return standsFor;
  let count = 0;
  for (let at = bytes.indexOf(NEWLINE); at >= 0; at = bytes.indexOf(NEWLINE, at + 1)) count++;
  return count;
}

/** Passes on one writer's bytes as whole lines, so that lines from several writers are never mixed. */
export class LineBuffer {
  #pieces: Buffer[] = [];
  #length = 0;

  constructor(private readonly pass: (lines: Buffer) => void) {}

  write(chunk: Buffer): void {
    const end = chunk.lastIndexOf(NEWLINE) + 1;
    if (end > 0) this.#passWith(chunk.subarray(0, end));
    if (end === chunk.length) return;
    this.#pieces.push(chunk.subarray(end));
    this.#length += chunk.length - end;
    if (this.#length >= 4 * MOST_HELD_BYTES) this.end();
  }

  /** Ends a line that its writer has left open. */
  end(): void {
    if (this.#length > 0) this.#passWith(Buffer.of(NEWLINE));
  }

  #passWith(last: Buffer): void {
    const lines = this.#length > 0 ? Buffer.concat([...this.#pieces, last]) : last;
    this.#pieces = [];
    this.#length = 0;
    this.pass(lines);
  }
}
