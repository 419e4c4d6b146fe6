import { type IncomingMessage, Server, type ServerResponse } from 'node:http';
import type { Duplex } from 'node:stream';
import { Connections } from './connections.js';
import { ExpectContinue } from './expect-continue.js';
import type { HttpHandler } from './handler.js';
import { PROBLEM_TYPE, toProblem } from './problem.js';
import { STALL_MS, streamingConnections } from './transport.js';

/** Limits the time to receive a request, not the time to answer it. */
const REQUEST_TIMEOUT_MS = 300_000;
/** Longer than a load balancer's (Google's is 600 s), which may otherwise send on a connection as it is closed. */
const KEEP_ALIVE_MS = 620_000;
/** Allowed on top of `--max-requests`, for idle connections and for those being answered with a 503. */
const SPARE_CONNECTIONS = 10_000;

export function createHttpServer(handler: HttpHandler, maxRequests: number, stallMs = STALL_MS): Server {
  const connections = new Connections(maxRequests + SPARE_CONNECTIONS);
  const answer = (request: IncomingMessage, response: ServerResponse, expectContinue?: ExpectContinue): void => {
    connections.trackRequest(response);
    void handler(request, response.on('timeout', dropIfStalled), undefined, expectContinue);
  };
  class HttpServer extends Server {
    /** Node counts a client that was refused before it sent its body as busy, so a shutdown would wait for it. */
    override closeIdleConnections(): void {
      super.closeIdleConnections();
      connections.closeHalfOpen();
    }
  }
  return new HttpServer({ requestTimeout: REQUEST_TIMEOUT_MS, keepAliveTimeout: KEEP_ALIVE_MS }, answer)
    .setTimeout(stallMs)
    .on('connection', (socket) => connections.add(socket))
    .on('checkContinue', (request, response) => answer(request, response, new ExpectContinue(response)))
    .on('clientError', refuseMalformed);
}

/** Spares a client that has sent its whole request and is waiting for the reply to begin. */
function dropIfStalled(this: ServerResponse): void {
  // The error keeps a partly sent result from counting as fetched.
  if (!this.req.complete || this.headersSent) this.destroy(new Error('The caller has stalled.'));
}

/** Answers a request that Node's HTTP parser rejected, for which there is no response object. */
function refuseMalformed({ code }: NodeJS.ErrnoException, socket: Duplex): void {
  if (code === 'ERR_HTTP_REQUEST_TIMEOUT' && streamingConnections.has(socket)) return;
  if (!socket.writable || !code?.startsWith('HPE_')) {
    socket.destroy();
    return;
  }
  const malformed = `The request is not valid HTTP (${code}). Check it for control characters and stray spaces.`;
  const problem =
    code === 'HPE_HEADER_OVERFLOW'
      ? toProblem('headers_too_large', 'The URL and headers are past the limit of 16 kB. Put large values in the body.')
      : toProblem('invalid_input', malformed);
  const body = JSON.stringify(problem);
  const head = `HTTP/1.1 ${problem.status} ${problem.title}\r\nContent-Type: ${PROBLEM_TYPE}\r\nContent-Length: ${body.length}`;
  socket.end(`${head}\r\nConnection: close\r\n\r\n${body}`, () => socket.destroy());
}
