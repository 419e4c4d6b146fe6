/** The parts of `node:http`'s request and response that the API uses. `fetch.ts` implements them for the Fetch API. */
import type { IncomingHttpHeaders } from 'node:http';
import type { Readable, Writable } from 'node:stream';

/** A connection is dropped when its client neither sends the request nor reads the reply for this long. */
export const STALL_MS = 60_000;

/** These are receiving an upload or a batch, which may take any time as long as it does not stall. */
export const streamingConnections: WeakSet<object> = new WeakSet();

export type ResponseHeaders = Record<string, string | number>;

export interface HttpRequest extends Readable {
  readonly method?: string;
  url?: string;
  readonly headers: IncomingHttpHeaders;
  /** False while the rest of the body has to be read before the connection can close. */
  readonly complete: boolean;
  readonly socket: Connection;
  /** Next.js may truncate a body without an error. */
  readonly isFromNext?: boolean;
}

export interface Connection {
  readonly destroyed: boolean;
  readonly errored: Error | null;
  readonly encrypted?: boolean;
  readonly remoteAddress?: string;
  readonly localPort?: number;
}

export interface HttpResponse extends Writable {
  readonly headersSent: boolean;
  /** Null while a pipelined request waits for those before it. */
  readonly socket?: object | null;
  writeHead(status: number, headers: ResponseHeaders): this;
}

/** Leaves out the query, which may hold a token and so must not appear in an error message. */
export function pathOf({ url = '/' }: HttpRequest): string {
  const end = url.indexOf('?');
  return end === -1 ? url : url.slice(0, end);
}
