/**
 * The seam for where files are kept. A key is `{store}/{folder}/{token}`, each part of letters, digits, dots,
 * dashes and underscores: users' file names never reach it.
 */
import type { Readable } from 'node:stream';

export interface ByteRange {
  start: number;
  /** Inclusive. */
  end: number;
}

/** How a download should be presented. */
export interface Presentation {
  type: string;
  disposition: string;
}

/** The bytes themselves, or a short-lived URL that serves them, ranges included. */
export type Download = { stream: Readable } | { redirect: string };

export interface Files {
  /** The most that one `put` holds in memory. */
  readonly bufferBytes: number;
  /** Rejects with a SetupError unless files can be kept here. */
  check(): Promise<void>;
  /** Streams the data in, and resolves to its size once it is durable. An abort ends it even if the data stalls. */
  put(key: string, data: AsyncIterable<Uint8Array>, signal: AbortSignal): Promise<number>;
  /** Undefined if the file is known not to be there. */
  get(key: string, presentation: Presentation, range?: ByteRange): Promise<Download | undefined>;
  /** The bytes of a range that lies within the file. Nothing is opened until the first is asked for. */
  read(key: string, range: ByteRange): AsyncIterable<Uint8Array>;
  /** Creates an empty marker at a key. It is removed with its folder. */
  mark(key: string): Promise<void>;
  /** Whether a file or a marker exists at the key. */
  has(key: string): Promise<boolean>;
  /** Removes everything under `{store}/{folder}` or `{store}`, unfinished uploads included. False if there was nothing. */
  remove(prefix: string): Promise<boolean>;
  /** The names of a store's folders, including those with only unfinished uploads. A name may be repeated. */
  folders(store: string): AsyncIterable<string>;
}
