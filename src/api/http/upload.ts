import { finished, Readable, Transform } from 'node:stream';
import { invalid, RaincheckError } from '../../protocol/errors.js';
import { type Reservation, SMALL_BYTES } from '../quotas.js';
import type { ExpectContinue } from './expect-continue.js';
import { parsedBody } from './parsed-body.js';
import { type HttpRequest, streamingConnections } from './transport.js';
import { refuseTruncatedByNext, requireAnnouncedLength } from './truncated-body.js';

const EMPTY = Buffer.alloc(0);

/** A request's body. Memory is reserved as bytes arrive, not by Content-Length, so a slow sender holds little. */
export class Upload {
  constructor(
    private readonly request: HttpRequest,
    readonly reservation: Reservation,
    readonly expectContinue?: ExpectContinue,
  ) {}

  /** `exact` requires the original bytes, so JSON that the application has already parsed is refused. */
  async read(limit: number, { exact = false } = {}): Promise<Buffer> {
    const { request } = this;
    const parsed = request.readableEnded ? parsedBody(request, exact) : undefined;
    const size = parsed?.length ?? Number(request.headers['content-length']);
    if (size > limit) throw tooLarge(limit);
    if (this.expectContinue && size > SMALL_BYTES) this.reservation.requireRoomFor(size);
    this.expectContinue?.sendContinue();
    if (parsed) return parsed;
    const body = await this.#receive(limit);
    requireAnnouncedLength(body.length, size);
    // Truncated JSON or XML fails to parse, but raw bytes would be accepted unnoticed.
    if (exact && request.isFromNext) refuseTruncatedByNext(body.length);
    return body;
  }

  /**
   * The body as it arrives, for one that is too large to hold. Destroy the stream to stop, and the rest is discarded.
   * `exact` is for a body that would not show that it had been cut short.
   */
  stream(limit: number, tooLargeError: () => RaincheckError, { exact = false } = {}): Readable {
    const { request } = this;
    const announced = Number(request.headers['content-length']);
    if (announced > limit) throw tooLargeError();
    if (request.readableEnded) return Readable.from([parsedBody(request, true)]);
    this.expectContinue?.sendContinue();
    let size = 0;
    const body = new Transform({
      transform(chunk: Buffer, _encoding, done): void {
        size += chunk.length;
        done(size > limit ? tooLargeError() : null, chunk);
      },
      flush(done): void {
        try {
          requireAnnouncedLength(size, announced);
          if (exact && request.isFromNext) refuseTruncatedByNext(size);
        } catch (error) {
          done(error as Error);
          return;
        }
        done();
      },
    });
    const stopWatching = finished(request, (error) => error && body.destroy(unreadable(error)));
    streamingConnections.add(request.socket);
    body
      .on('error', () => undefined)
      .once('close', () => {
        streamingConnections.delete(request.socket);
        stopWatching();
        request.unpipe(body).resume();
      });
    return request.pipe(body);
  }

  #receive(limit: number): Promise<Buffer> {
    const { request } = this;
    return new Promise((resolve, reject) => {
      let body: Buffer = EMPTY;
      let size = 0;
      const onData = (chunk: Buffer): void => {
        try {
          if (size + chunk.length > limit) throw tooLarge(limit);
          if (size + chunk.length > SMALL_BYTES) this.reservation.growTo(size + chunk.length);
          body = appended(body, size, chunk, limit);
          size += chunk.length;
        } catch (error) {
          request.off('data', onData).off('end', onEnd).off('close', onEnd).off('error', onEnd);
          // Release now, or uploads read in this same tick would be refused too, and none might finish.
          this.reservation.release();
          reject(error);
        }
      };
      // These listeners cost a fraction of what `finished` does. The request must not keep the body once it is read.
      const onEnd = (): void => {
        if (!request.readableEnded) reject(unreadable(request.errored ?? new Error('Premature close')));
        else resolve(size === body.length ? body : body.subarray(0, size));
        request.off('data', onData).off('end', onEnd).off('close', onEnd).off('error', onEnd);
      };
      if (request.destroyed) onEnd();
      else request.on('data', onData).on('end', onEnd).on('close', onEnd).on('error', onEnd).resume();
    });
  }
}

/** Copies into one growing buffer. A list of one-byte chunks would take a hundred times the body's size. */
function appended(body: Buffer, size: number, chunk: Buffer, limit: number): Buffer {
  if (size === 0) return chunk;
  const needed = size + chunk.length;
  const target = needed <= body.length ? body : Buffer.allocUnsafe(Math.min(limit, 2 * needed));
  if (target !== body) body.copy(target, 0, 0, size);
  chunk.copy(target, size);
  return target;
}

function unreadable(error: Error): RaincheckError {
  return error instanceof RaincheckError
    ? error
    : invalid(`The body could not be read (${error.message}). Send it again.`);
}

function tooLarge(limit: number): RaincheckError {
  const fix = 'Send a reference to the data instead, or raise --max-body.';
  return new RaincheckError('too_large', `The body is past the limit of ${limit} bytes. ${fix}`);
}
