import { finished, type Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import type { RaincheckError } from '../../protocol/errors.js';
import type { Problem } from '../../protocol/wire.js';
import { type Room, SMALL_BYTES } from '../quotas.js';
import { RateLimited } from '../session.js';
import type { Invitation } from './expect-continue.js';
import { PROBLEM_TYPE, toProblem } from './problem.js';
import type { HttpRequest, HttpResponse, ResponseHeaders } from './transport.js';

/** An answer in the making. Its headers are written in one call, which is much cheaper than setting each. */
export class Reply {
  status = 200;
  readonly headers: ResponseHeaders = {};
  #isRefused = false;

  constructor(
    readonly request: HttpRequest,
    readonly response: HttpResponse,
    /** Among the answers that are not yet read. */
    readonly room?: Room,
    private readonly invitation?: Invitation,
  ) {}

  about(id: string): this {
    this.headers['raincheck-operation'] = id;
    return this;
  }

  /** For when the caller has been sent the whole body. */
  onceSent(listener: () => void): void {
    const { request, response } = this;
    // 'finish' comes even for a connection that was cut while the last of the body was being written.
    if (request.method !== 'HEAD') response.on('finish', () => request.socket.errored || this.#isRefused || listener());
  }

  hasRoomFor(size: number): boolean {
    return size <= SMALL_BYTES || !this.room || this.room.canGrowTo(size);
  }

  /** Throws `unavailable` unless there is room for an answer of this size to wait for its reader. */
  requireRoomFor(size: number): void {
    if (size > SMALL_BYTES) this.room?.requireFor(size);
  }

  sendEmpty(status: number = this.status): void {
    this.response.writeHead(status, this.headers).end();
  }

  sendJson(text: string): void {
    this.sendText(text, 'application/json; charset=utf-8');
  }

  sendText(text: string, type: string): void {
    const { request, response, headers, room } = this;
    const size = Buffer.byteLength(text);
    // Only a read is refused, since it is safe to repeat.
    if (request.method === 'GET' && !this.#isRefused) this.requireRoomFor(size);
    headers['content-type'] = type;
    headers['content-length'] = size;
    headers['cache-control'] = 'no-store';
    response.writeHead(this.status, headers);
    // Text that waits for its reader is held three times over.
    const body = size > SMALL_BYTES ? Buffer.from(text) : text;
    if (isUploading(request)) {
      // All of it goes now, but it ends only once the rest of the upload has been thrown away, or the request has timed
      // out. To close on unread bytes resets the connection, and the caller then sees EPIPE instead of the answer.
      response.write(body);
      this.invitation?.withdraw();
      finished(request.resume(), () => response.end());
    } else {
      response.end(body);
    }
    // What the network did not take at once stays in our memory until the caller reads it.
    if (!room || size <= SMALL_BYTES || response.writableLength === 0 || request.socket.destroyed) return;
    room.resize(size);
    response.once('close', () => room.release());
  }

  sendRefusal(error: RaincheckError): void {
    this.#isRefused = true;
    if (error instanceof RateLimited) {
      const { policy, retryAfterS, throttle } = error;
      this.headers['retry-after'] = retryAfterS;
      this.headers.ratelimit = `"${policy}";r=0;t=${retryAfterS}`;
      this.headers['ratelimit-policy'] =
        `"${policy}";q=${throttle.burst};w=${Math.ceil(throttle.burst / throttle.perSecond)}`;
    }
    this.sendProblem(toProblem(error.code, error.message));
  }

  sendProblem(problem: Problem): void {
    const { headers } = this;
    this.status = problem.status;
    if (problem.status === 401) headers['www-authenticate'] = 'Bearer';
    if (problem.status === 429 || problem.status === 503) headers['retry-after'] ??= 1;
    if (problem.code === 'unknown_operation') delete headers['raincheck-operation'];
    this.sendText(JSON.stringify(problem), PROBLEM_TYPE);
  }

  async sendStream(stream: Readable): Promise<void> {
    await pipeline(stream, this.response.writeHead(this.status, this.headers)).catch((error: NodeJS.ErrnoException) => {
      // A caller may hang up whenever it likes.
      if (error.code !== 'ERR_STREAM_PREMATURE_CLOSE' && error.code !== 'ERR_STREAM_UNABLE_TO_PIPE') throw error;
    });
  }
}

function isUploading({ complete, destroyed, headers }: HttpRequest): boolean {
  return !complete && !destroyed && ('content-length' in headers || 'transfer-encoding' in headers);
}
