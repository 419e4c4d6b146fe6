/** Serves a stored file. The token in its link is the only credential needed. */
import { create as contentDisposition } from 'content-disposition';
import parseRange from 'range-parser';
import type { ByteRange } from '../../files/files.js';
import { messageOf, RaincheckError } from '../../protocol/errors.js';
import type { Exchange } from '../http/exchange.js';
import type { Reply } from '../http/reply.js';
import { ANONYMOUS } from '../quotas.js';

/** For content that may be a user's HTML, which must not run as a page of this origin. */
export const SANDBOX_HEADERS = {
  'x-content-type-options': 'nosniff',
  'content-security-policy': "sandbox; default-src 'none'",
};

export async function sendFile(exchange: Exchange): Promise<void> {
  const { gateway, request, reply } = exchange;
  exchange.chargeTo(ANONYMOUS);
  const token = exchange.param('token');
  const file = await gateway.operations.file({ id: exchange.param('id'), token, name: exchange.param('name') });
  const etag = `"${token}"`;
  if (request.headers['if-none-match']?.includes(etag)) {
    reply.headers.etag = etag;
    return reply.sendEmpty(304);
  }
  const range = request.method === 'GET' ? requestedRange(reply, file.size, etag) : undefined;
  const presentation = { type: file.type, disposition: contentDisposition(safeFileName(file.name)) };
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
    // `no-transform` stops a host server such as Next.js from compressing the file, which would break ranges.
    'cache-control': 'private, no-cache, no-transform',
    etag,
    ...SANDBOX_HEADERS,
  });
  if (range) {
    reply.status = 206;
    reply.headers['content-range'] = `bytes ${range.start}-${range.end}/${file.size}`;
  }
  return download ? reply.sendStream(download.stream) : reply.sendEmpty();
}

/** Only a single range is served. For several ranges or a malformed one, HTTP allows sending the whole file. */
function requestedRange(reply: Reply, size: number, etag: string): ByteRange | undefined {
  const { headers } = reply.request;
  if (!headers.range?.startsWith('bytes=') || (headers['if-range'] ?? etag) !== etag) return undefined;
  // The parser rejects a suffix longer than the file, where HTTP says to send the whole file.
  const header = headers.range.replace(/^bytes=-(\d+)$/, (_, length) => `bytes=-${Math.min(size, Number(length))}`);
  const ranges = parseRange(size, header, { combine: true });
  if (ranges === -2) return undefined;
  if (ranges !== -1) return ranges.length === 1 ? ranges[0] : undefined;
  reply.headers['content-range'] = `bytes */${size}`;
  const cause = `The file has ${size} bytes, and the Range lies outside them.`;
  throw new RaincheckError('invalid_range', `${cause} Ask for one within it.`);
}

/** Replaces path separators, control characters and lone surrogates. */
function safeFileName(name: string): string {
  return name.replace(/[/\\\p{Cc}\p{Cs}]/gu, '_');
}
