/** Queues whole lines for a reader that may be slow, stopped or gone. It never blocks on that reader. */

/** Once this much is queued, new lines are dropped. */
export const MAX_QUEUED_BYTES: number = 4 * 2 ** 20;
/** A write to a pipe of up to this size is atomic, so another process's line cannot land inside one of ours. */
const ATOMIC_BYTES = 4096;
const FIRST_RETRY_MS = 1;
const MAX_RETRY_MS = 100;
const NEWLINE = 10;

export interface Sink {
  /** Returns how many bytes it took, which is 0 while it is full. Throws if it is closed. */
  write(bytes: Buffer): number;
  /** The line that tells the reader how many lines were dropped. */
  notice(dropped: number): string;
  /** Called when writes begin to fail. */
  failed(error: unknown): void;
}

interface Entry {
  bytes: Buffer;
  /** Set for a notice: the number of dropped lines that it reports. */
  droppedLines?: number;
}

export class OutputQueue {
  /** In two stacks, since taking from the front of a long array is slow. The next to go is the last of `#front`. */
  #front: Entry[] = [];
  #back: Entry[] = [];
  #queuedBytes = 0;
  #dropped = 0;
  #failing = false;
  #retry: NodeJS.Timeout | undefined;
  #retryMs = FIRST_RETRY_MS;

  constructor(private readonly sink: Sink) {}

  get queuedBytes(): number {
    return this.#queuedBytes;
  }

  /** The number of lines that have been neither written nor reported as dropped. */
  get unwritten(): number {
    return [...this.#front, ...this.#back].reduce((sum, entry) => sum + linesIn(entry), this.#dropped);
  }

  /** `lines` ends with a line break. */
  write(lines: Buffer): void {
    // No timer fires during a synchronous burst, so try to flush before dropping anything.
    if (this.#isFull()) this.flush();
    if (this.#isFull()) {
      this.#dropped += linesIn({ bytes: lines });
      return;
    }
    this.#enqueueNotice();
    this.#enqueue({ bytes: lines });
    if (!this.#retry) this.flush();
  }

  /** Writes what the reader has room for. */
  flush(): void {
    for (let next = this.#next(); next; next = this.#next()) {
      if (this.#send(next)) continue;
      this.#retry ??= setTimeout(() => {
        this.#retry = undefined;
        this.#retryMs = Math.min(MAX_RETRY_MS, this.#retryMs * 2);
        this.flush();
      }, this.#retryMs).unref();
      return;
    }
  }

  /** Once it starts to drop lines, it goes on until the queue is half empty, so that there is one gap and not many. */
  #isFull(): boolean {
    return this.#queuedBytes >= (this.#dropped > 0 ? MAX_QUEUED_BYTES / 2 : MAX_QUEUED_BYTES);
  }

  #enqueue(entry: Entry): void {
    this.#back.push(entry);
    this.#queuedBytes += entry.bytes.length;
  }

  #enqueueNotice(): void {
    if (this.#dropped === 0) return;
    this.#enqueue({ bytes: Buffer.from(this.sink.notice(this.#dropped)), droppedLines: this.#dropped });
    this.#dropped = 0;
  }

  #next(): Entry | undefined {
    if (this.#queuedBytes === 0 && !this.#failing) this.#enqueueNotice();
    if (this.#front.length === 0) [this.#front, this.#back] = [this.#back.reverse(), this.#front];
    return this.#front.at(-1);
  }

  /** Returns false if the reader has no room. */
  #send(entry: Entry): boolean {
    const { bytes } = entry;
    const end = bytes.lastIndexOf(NEWLINE, ATOMIC_BYTES - 1) + 1 || bytes.indexOf(NEWLINE) + 1;
    let taken = bytes.length;
    try {
      taken = this.sink.write(bytes.subarray(0, end));
      if (taken === 0) return false;
      this.#failing = false;
      this.#retryMs = FIRST_RETRY_MS;
    } catch (error) {
      this.#dropped += linesIn(entry);
      // Deferred, since `failed` may write to this queue.
      if (!this.#failing) queueMicrotask(() => this.sink.failed(error));
      this.#failing = true;
    }
    this.#queuedBytes -= taken;
    entry.bytes = bytes.subarray(taken);
    if (entry.bytes.length === 0) this.#front.pop();
    return true;
  }
}

function linesIn({ bytes, droppedLines }: Entry): number {
  if (droppedLines !== undefined) return droppedLines;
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
    if (this.#length >= 4 * MAX_QUEUED_BYTES) this.end();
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
