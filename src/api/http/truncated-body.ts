/** Detects a body that a framework has truncated without reporting an error. */
import { invalid, RaincheckError } from '../../protocol/errors.js';

/** The default of Next.js's `proxyClientMaxBodySize`. */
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
  throw invalid(`${cause} ${fix}`);
}

/**
 * Under a middleware, Next.js drops every chunk from the one that passes its limit, and rewrites Content-Length to
 * match. A size just under that limit is the only sign of it.
 */
export function refuseTruncatedByNext(received: number): void {
  if (received > NEXT_LIMIT_BYTES || received <= NEXT_LIMIT_BYTES - CHUNK_BYTES) return;
  const cause = `The body has ${received} bytes, which is what Next.js leaves of one past 10 MB under a middleware.`;
  const fix = "Leave this route out of the middleware's matcher, or raise proxyClientMaxBodySize 1 MB past maxBody.";
  throw new RaincheckError('too_large', `${cause} ${fix}`);
}
