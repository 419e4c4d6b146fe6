import type { Progress } from '../protocol/wire.js';

/** A request's body that may be too large to hold, and may take any time to send. */
export interface LongBody {
  type: string;
  /** In bytes, if it is known. */
  size?: number;
  /** Set if `size` can be sent as the Content-Length, so that the server can refuse a large body at once. */
  isSizeExact?: boolean;
  /** Each try calls this again. */
  pieces(): Iterable<Uint8Array | Blob> | AsyncIterable<Uint8Array | Blob>;
  /** Default: true. */
  canResend?(): boolean;
  /** Called after the last try. */
  close?(): void;
}

export interface UploadListener {
  /** Told how many bytes of the uploads or the batch have been sent. It starts again if they are resent. */
  onUpload?(progress: Progress): void;
}

/** The body's own source failed, so another try would not help. `cause` is what the source threw. */
export class SourceFailure extends Error {}

const KEPT_BYTES = 16 * 2 ** 20;

/** Keeps the start of a source that can be read only once, so that it can be resent until that much has been read. */
export function keepingStart(source: AsyncIterator<Uint8Array>): Pick<LongBody, 'pieces' | 'canResend' | 'close'> {
  // Promises, since a try may fail while it waits for a chunk, which the next try must then send.
  let kept: Promise<IteratorResult<Uint8Array>>[] | undefined = [];
  let tries = 0;
  async function* read(turn: number): AsyncIterable<Uint8Array> {
    for (let index = 0, bytes = 0; ; index++) {
      if (turn !== tries || (index === 0 && !kept)) throw new Error('Another try has read the source.');
      if (bytes > KEPT_BYTES && index === kept?.length) kept = undefined;
      const next = kept?.[index] ?? source.next();
      if (kept) kept[index] = next;
      const { done, value } = await next;
      if (done) return;
      bytes += value.length;
      yield value;
    }
  }
  return {
    pieces: () => read(++tries),
    canResend: () => kept !== undefined,
    close: () => void source.return?.().catch(() => undefined),
  };
}
