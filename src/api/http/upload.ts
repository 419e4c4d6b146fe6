import { finished } from 'node:stream';
import { RaincheckError } from '../../protocol/errors.js';
import { type Room, SMALL_BYTES } from '../quotas.js';
import type { Invitation } from './expect-continue.js';
import { parsedBody } from './parsed-body.js';
import type { HttpRequest } from './transport.js';
import { refuseCutByNext, requireAnnouncedLength } from './truncated-body.js';

const EMPTY = Buffer.alloc(0);

/** A request's body. It counts as it arrives, not as it is announced, so a caller who trickles it holds little room. */
export class Upload {
  constructor(
    private readonly request: HttpRequest,
    readonly room: Room,
    readonly invitation?: Invitation,
  ) {}

  /** With `exact`, the same JSON in other bytes will not do. */
  async read(limit: number, { exact = false } = {}): Promise<Buffer> {
    const { request } = this;
    const parsed = request.readableEnded ? parsedBody(request, exact) : undefined;
    const size = parsed?.length ?? Number(request.headers['content-length']);
    if (size > limit) throw tooLarge(limit);
    if (this.invitation && size > SMALL_BYTES) this.room.requireFor(size);
    this.invitation?.send();
    if (parsed) return parsed;
    const body = await this.#receive(limit);
    requireAnnouncedLength(body.length, size);
    // A document that was cut does not parse, but nothing shows it of any other bytes.
    if (exact && request.isFromNext) refuseCutByNext(body.length);
    return body;
  }

  #receive(limit: number): Promise<Buffer> {
    const { request } = this;
    return new Promise((resolve, reject) => {
      let body: Buffer = EMPTY;
      let size = 0;
      const take = (chunk: Buffer): void => {
        try {
          if (size + chunk.length > limit) throw tooLarge(limit);
          if (size + chunk.length > SMALL_BYTES) this.room.growTo(size + chunk.length);
          body = appended(body, size, chunk, limit);
          size += chunk.length;
        } catch (error) {
          stopWatching();
          request.off('data', take);
          // At once, or the uploads that are read in the same turn would be refused too, and none might finish.
          this.room.release();
          reject(error);
        }
      };
      const stopWatching = finished(request, (error) => {
        stopWatching();
        request.off('data', take);
        if (error) reject(error instanceof RaincheckError ? error : unreadable(error));
        else resolve(size === body.length ? body : body.subarray(0, size));
      });
      request.on('data', take).resume();
    });
  }
}

/** Copied, since a list of the chunks of a body sent a byte at a time would take a hundred times its size. */
function appended(body: Buffer, size: number, chunk: Buffer, limit: number): Buffer {
  if (size === 0) return chunk;
  const needed = size + chunk.length;
  const target = needed <= body.length ? body : Buffer.allocUnsafe(Math.min(limit, 2 * needed));
  if (target !== body) body.copy(target, 0, 0, size);
  chunk.copy(target, size);
  return target;
}

function tooLarge(limit: number): RaincheckError {
  const fix = 'Send a reference to the data instead, or raise --max-body.';
  return new RaincheckError('too_large', `The body is past the limit of ${limit} bytes. ${fix}`);
}

function unreadable({ message }: Error): RaincheckError {
  return new RaincheckError('invalid_input', `The body could not be read (${message}). Send it again.`);
}
