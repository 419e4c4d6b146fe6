import type { Access } from '../access.js';
import type { Reply } from './reply.js';

const EXPOSED_HEADERS = [
  'Allow',
  'Location',
  'Operation-Location',
  'Raincheck-Operation',
  'Raincheck-Upstream-Status',
  'Raincheck-Upstream-Location',
  'Retry-After',
  'RateLimit',
  'RateLimit-Policy',
  'Preference-Applied',
  'Content-Disposition',
  'Content-Range',
].join(', ');

/** Sets the CORS headers for a listed origin. Returns true if the request was a preflight, which it answers. */
export function answerCors(access: Access, reply: Reply): boolean {
  const { method, headers } = reply.request;
  if (!access.hasCorsOrigins) return false;
  reply.headers.vary = 'Origin';
  if (headers.origin === undefined || !access.allowsOrigin(headers.origin)) return false;
  reply.headers['access-control-allow-origin'] = headers.origin;
  reply.headers['access-control-expose-headers'] = EXPOSED_HEADERS;
  if (access.mayTrustCookies) reply.headers['access-control-allow-credentials'] = 'true';
  if (method !== 'OPTIONS' || headers['access-control-request-method'] === undefined) return false;
  reply.headers['access-control-allow-methods'] = 'GET, POST, PUT, PATCH, DELETE';
  reply.headers['access-control-allow-headers'] = headers['access-control-request-headers'] ?? '';
  reply.headers['access-control-max-age'] = 7200;
  reply.sendEmpty(204);
  return true;
}
