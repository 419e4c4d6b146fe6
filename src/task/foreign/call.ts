/** One HTTP call for an attempt. `fetch` would give up on an answer after five minutes, and would rewrite the path. */
import { request as httpRequest, type IncomingMessage, type OutgoingHttpHeaders } from 'node:http';
import { request as httpsRequest } from 'node:https';
import { messageOf } from '../../protocol/errors.js';
import type { Context } from '../context.js';

/** TCP keep-alive holds a silent call open through NATs, and detects a peer that has vanished. */
const KEEP_ALIVE_MS = 30_000;

export interface Call {
  method: string;
  /** The path and query, to be sent as they are. Default: the URL's. */
  path?: string;
  headers: OutgoingHttpHeaders;
  body: Buffer;
}

export interface Answer {
  status: number;
  headers: IncomingMessage['headers'];
  body: AsyncIterable<Buffer>;
  /** Closes the connection, for a body that will not be read. */
  discard(): void;
}

/** There was no answer, or only part of one. If `sent` is false, no byte of the request was written. */
export class CallFailed extends Error {
  /** Contains no address, so it is safe to show to a caller. */
  readonly reason: string;

  constructor(
    readonly sent: boolean,
    cause: unknown,
  ) {
    super(messageOf(cause), { cause });
    this.reason = (cause as NodeJS.ErrnoException).code ?? 'not an HTTP answer';
  }
}

/** Opens a new connection, since a failure on a reused one would not tell whether the request had arrived. */
export function call(url: URL, { method, path, headers, body }: Call, ctx: Context): Promise<Answer> {
  const secure = url.protocol === 'https:';
  const request = (secure ? httpsRequest : httpRequest)(url, {
    method,
    path: path ?? url.pathname + url.search,
    headers: {
      ...headers,
      ...(body.length > 0 && { 'content-length': body.length }),
      'raincheck-operation': ctx.id,
      'raincheck-attempt': ctx.attempt,
      'raincheck-tenant': ctx.tenant,
      ...(ctx.traceparent && { traceparent: ctx.traceparent }),
    },
    agent: false,
    signal: ctx.signal,
  });
  return new Promise((resolve, reject) => {
    let sent = false;
    const fail = (cause: unknown): void => reject(new CallFailed(sent, cause));
    request.on('socket', (socket) => {
      socket.setKeepAlive(true, KEEP_ALIVE_MS).once(secure ? 'secureConnect' : 'connect', () => {
        sent = true;
        // Not `end(body)`, which would treat a Content-Disposition header as UTF-8 and corrupt its other bytes.
        if (body.length > 0) request.write(body);
        request.end();
      });
    });
    request.on('response', (response) => {
      const status = response.statusCode as number;
      const discard = (): void => void response.destroy();
      if (status >= 200) resolve({ status, headers: response.headers, body: bodyOf(response), discard });
      else request.destroy(new Error(`The status was ${status}.`));
    });
    // A 101 closes the connection with no error.
    request.on('error', fail).on('close', () => fail(new Error('The connection closed.')));
  });
}

async function* bodyOf(response: IncomingMessage): AsyncGenerator<Buffer> {
  try {
    yield* response;
  } catch (cause) {
    throw new CallFailed(true, cause);
  }
}
