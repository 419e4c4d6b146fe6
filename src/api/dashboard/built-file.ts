import { hash } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import { createRequire } from 'node:module';
import type { Exchange } from '../http/exchange.js';

export const JAVASCRIPT = 'text/javascript; charset=utf-8';

/** Sends a file of `dist/`. Its URL outlasts an upgrade, so a browser must ask whether its copy is current. */
export async function sendBuiltFile({ request, reply }: Exchange, path: string, type: string): Promise<void> {
  const bytes = await readFile(createRequire(import.meta.url).resolve(`#built/${path}`));
  const etag = `"${hash('sha256', bytes, 'base64url')}"`;
  Object.assign(reply.headers, { etag, 'cache-control': 'no-cache', 'x-content-type-options': 'nosniff' });
  if (request.headers['if-none-match']?.includes(etag)) return reply.sendEmpty(304);
  reply.response.writeHead(200, { ...reply.headers, 'content-type': type, 'content-length': bytes.length }).end(bytes);
}
