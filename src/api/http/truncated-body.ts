/** A framework may hand over part of a body as if it were all of it. */
import { RaincheckError } from '../../protocol/errors.js';

/** The default of `proxyClientMaxBodySize`. */
const NEXT_LIMIT_BYTES = 10 * 2 ** 20;
/** The most that Node reads from a socket at once. */
const CHUNK_BYTES = 65_536;

/** `announced` is NaN where there is no Content-Length. */
export function requireAnnouncedLength(received: number, announced: number): void {
  if (Number.isNaN(announced) || received === announced) return;
  const cause = `The body has ${received} bytes, but its Content-Length is ${announced}.`;
  const fix =
    received < announced
      ? "A middleware may have cut it short. Leave this route out of that middleware, or raise the middleware's limit."
      : 'A middleware that changes the body must correct that header.';
  throw new RaincheckError('invalid_input', `${cause} ${fix}`);
}

/**
 * Under a middleware, Next.js drops the chunk that would pass its limit and all that follow, and rewrites Content-Length to
 * match. The size is the only sign that is left.
 */
export function refuseCutByNext(received: number): void {
  if (received > NEXT_LIMIT_BYTES || received <= NEXT_LIMIT_BYTES - CHUNK_BYTES) return;
  const cause = `The body has ${received} bytes, which is what Next.js leaves of one past 10 MB under a middleware.`;
  const fix = "Leave this route out of the middleware's matcher, or raise proxyClientMaxBodySize 1 MB past maxBody.";
  throw new RaincheckError('too_large', `${cause} ${fix}`);
}
