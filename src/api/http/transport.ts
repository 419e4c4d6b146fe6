/** As much of `node:http`'s request and response as the API uses. `fetch.ts` has the same over the Fetch API's. */
import type { IncomingHttpHeaders } from 'node:http';
import type { Readable, Writable } from 'node:stream';

/** A caller that sends nothing of its request, or takes nothing of its answer, for this long is dropped. */
export const STALL_MS = 60_000;

export type ResponseHeaders = Record<string, string | number>;

export interface HttpRequest extends Readable {
  readonly method?: string;
  url?: string;
  readonly headers: IncomingHttpHeaders;
  /** False while the rest of the body has to be read before the connection can close. */
  readonly complete: boolean;
  readonly socket: Connection;
  /** Next.js may end a body early, as if that were all of it. */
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

/** Without the query, which may hold a token, and so must not go into an error. */
export function pathOf({ url = '/' }: HttpRequest): string {
  const end = url.indexOf('?');
  return end === -1 ? url : url.slice(0, end);
}
