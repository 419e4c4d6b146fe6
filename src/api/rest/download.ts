/** Serves a file. Its link is its only credential. */
import { create as contentDisposition } from 'content-disposition';
import parseRange from 'range-parser';
import type { ByteRange } from '../../files/files.js';
import { messageOf, RaincheckError } from '../../protocol/errors.js';
import type { Exchange } from '../http/exchange.js';
import type { Reply } from '../http/reply.js';
import { ANONYMOUS } from '../quotas.js';

/** For bytes that may hold users' HTML, which must not run as a page of this origin. */
export const INERT = { 'x-content-type-options': 'nosniff', 'content-security-policy': "sandbox; default-src 'none'" };

export async function sendFile(exchange: Exchange): Promise<void> {
  const { gateway, request, reply } = exchange;
  exchange.chargeTo(ANONYMOUS);
  const token = exchange.param('token');
  const file = await gateway.operations.file(exchange.param('id'), token, exchange.param('name'));
  const etag = `"${token}"`;
  if (request.headers['if-none-match']?.includes(etag)) {
    reply.headers.etag = etag;
    return reply.sendEmpty(304);
  }
  const range = request.method === 'GET' ? requestedRange(reply, file.size, etag) : undefined;
  const presentation = { type: file.type, disposition: contentDisposition(savedName(file.name)) };
  const logCause = (error: Error): never => {
    if (error.cause) gateway.operations.log.warn({ detail: messageOf(error.cause) }, error.message);
    throw error;
  };
  const download = request.method === 'GET' ? await file.download(presentation, range).catch(logCause) : undefined;
  if (download && 'redirect' in download) {
    Object.assign(reply.headers, { location: download.redirect, 'cache-control': 'no-store', 'content-length': 0 });
    return reply.sendEmpty(307);
  }

  Object.assign(reply.headers, {
    'content-type': presentation.type,
    'content-disposition': presentation.disposition,
    'content-length': range ? range.end - range.start + 1 : file.size,
    'accept-ranges': 'bytes',
    // Compression around a mounted API, as Next.js has, would spoil a range.
    'cache-control': 'private, no-cache, no-transform',
    etag,
    ...INERT,
  });
  if (range) {
    reply.status = 206;
    reply.headers['content-range'] = `bytes ${range.start}-${range.end}/${file.size}`;
  }
  return download ? reply.sendStream(download.stream) : reply.sendEmpty();
}

/** One range. Several, or one that cannot be read, get the whole file, as HTTP allows. */
function requestedRange(reply: Reply, size: number, etag: string): ByteRange | undefined {
  const { headers } = reply.request;
  if (!headers.range?.startsWith('bytes=') || (headers['if-range'] ?? etag) !== etag) return undefined;
  // The parser takes a suffix that is longer than the file for an error, where HTTP says to send all of it.
  const header = headers.range.replace(/^bytes=-(\d+)$/, (_, length) => `bytes=-${Math.min(size, Number(length))}`);
  const ranges = parseRange(size, header, { combine: true });
  if (ranges === -2) return undefined;
  if (ranges !== -1) return ranges.length === 1 ? ranges[0] : undefined;
  reply.headers['content-range'] = `bytes */${size}`;
  throw new RaincheckError(
    'invalid_range',
    `The file has ${size} bytes, and the Range lies outside them. Ask for one within it.`,
  );
}

/** With no path, control character or lone surrogate in it. */
function savedName(name: string): string {
  return name.replace(/[/\\\p{Cc}\p{Cs}]/gu, '_');
}
