import { type IncomingMessage, Server, type ServerResponse } from 'node:http';
import type { Duplex } from 'node:stream';
import { Connections } from './connections.js';
import { Invitation } from './expect-continue.js';
import type { HttpHandler } from './handler.js';
import { PROBLEM_TYPE, toProblem } from './problem.js';
import { STALL_MS } from './transport.js';

/** To receive a request, not to answer it. */
const REQUEST_TIMEOUT_MS = 300_000;
/** A load balancer has to close an idle connection first, or it may send on one as we close it. Google's waits 600 s. */
const KEEP_ALIVE_MS = 620_000;
/** Beyond those of requests under way: for idle connections, and for those that are being told 503. */
const SPARE_CONNECTIONS = 10_000;

export function createHttpServer(handler: HttpHandler, maxRequests: number, stallMs = STALL_MS): Server {
  const connections = new Connections(maxRequests + SPARE_CONNECTIONS);
  const answer = (request: IncomingMessage, response: ServerResponse, invitation?: Invitation): void => {
    connections.useFor(response);
    void handler(request, response.on('timeout', dropIfStalled), undefined, invitation);
  };
  class HttpServer extends Server {
    /** Node takes a caller who was refused before sending its body for busy, so a shutdown would wait for it. */
    override closeIdleConnections(): void {
      super.closeIdleConnections();
      connections.closeHalfOpen();
    }
  }
  return new HttpServer({ requestTimeout: REQUEST_TIMEOUT_MS, keepAliveTimeout: KEEP_ALIVE_MS }, answer)
    .setTimeout(stallMs)
    .on('connection', (socket) => connections.admit(socket))
    .on('checkContinue', (request, response) => answer(request, response, new Invitation(response)))
    .on('clientError', refuseMalformed);
}

/** Between the end of a request and the start of its answer, the silence is ours. */
function dropIfStalled(this: ServerResponse): void {
  // With an error, so that a result that was cut short does not count as fetched.
  if (!this.req.complete || this.headersSent) this.destroy(new Error('The caller has stalled.'));
}

/** For what Node's parser refuses, before there is a request to reply to. */
function refuseMalformed({ code }: NodeJS.ErrnoException, socket: Duplex): void {
  if (!socket.writable || !code?.startsWith('HPE_')) {
    socket.destroy();
    return;
  }
  const problem =
    code === 'HPE_HEADER_OVERFLOW'
      ? toProblem('headers_too_large', 'The URL and headers are past the limit of 16 kB. Put large values in the body.')
      : toProblem(
          'invalid_input',
          `The request is not valid HTTP (${code}). Check it for control characters and stray spaces.`,
        );
  const body = JSON.stringify(problem);
  const head = `HTTP/1.1 ${problem.status} ${problem.title}\r\nContent-Type: ${PROBLEM_TYPE}\r\nContent-Length: ${body.length}`;
  socket.end(`${head}\r\nConnection: close\r\n\r\n${body}`, () => socket.destroy());
}
