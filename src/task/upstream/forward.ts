/** Sends a stored request to the upstream. Any response is the result, even a 500, unless it asks for a later retry. */
import { isUtf8 } from 'node:buffer';
import { MAX_RETRY_AFTER_MS } from '../../lifecycle/retries.js';
import { retryAfterOf } from '../../protocol/retry-after.js';
import { isRepeatable, pickHeaders, type UpstreamAnswer } from '../../protocol/upstream.js';
import type { Context } from '../context.js';
import { type Answer, CallFailed, call } from '../foreign/call.js';
import { NotBegun, TaskError, withRetryAfter } from '../task-error.js';
import type { UpstreamInput } from './input.js';

const KEPT_HEADERS = [
  'content-type',
  'content-encoding',
  'content-language',
  'content-disposition',
  'etag',
  'last-modified',
  'location',
  'retry-after',
];
/** A larger body goes to the file store, if there is one. */
const INLINE_BYTES = 256 * 1024;

export async function forward(
  url: URL,
  { request: { method, path, query, headers, base64 }, retriesLeft }: UpstreamInput,
  hasFiles: boolean,
  ctx: Context,
): Promise<UpstreamAnswer> {
  const target = (path ? url.pathname.replace(/\/$/, '') + path : url.pathname) + query;
  try {
    const answer = await call(url, { method, path: target, headers, body: Buffer.from(base64, 'base64') }, ctx);
    // With no retry left, the upstream's response is more useful to the caller than a failure.
    if (retriesLeft > 0) retryIfAsked(method, answer);
    return await toResult(answer, hasFiles, ctx);
  } catch (error) {
    if (!(error instanceof CallFailed)) throw error;
    const { sent, reason, cause } = error;
    if (!sent) {
      const message = `The upstream could not be reached (${reason}), so the request was not sent.`;
      throw new NotBegun('upstream_unreachable', message, { retry: true, cause });
    }
    const message = `The upstream gave no complete answer (${reason}). It may have acted on the request.`;
    throw new TaskError('upstream_failed', message, { retry: true, cause });
  }
}

/** A 429 says that the request was turned away. A 503 may come from a proxy after the service has acted on it. */
function retryIfAsked(method: string, { status, headers, discard }: Answer): void {
  if (status !== 429 && !(status === 503 && isRepeatable(method))) return;
  const waitMs = retryAfterOf(headers);
  if (waitMs === undefined || waitMs > MAX_RETRY_AFTER_MS) return;
  discard();
  const message = `The upstream answered ${status}, and asked for a wait of ${Math.ceil(waitMs / 1000)} s.`;
  throw withRetryAfter(new NotBegun('upstream_busy', message, { retry: true }), waitMs);
}

async function toResult({ status, headers, body }: Answer, hasFiles: boolean, ctx: Context): Promise<UpstreamAnswer> {
  const head = { status, headers: pickHeaders(headers, KEPT_HEADERS) };
  // As JSON, neither form of a body is more than twice its size.
  const fits = Math.floor((ctx.maxResultBytes - Buffer.byteLength(JSON.stringify({ ...head, base64: '====' }))) / 2);
  const limit = hasFiles ? Math.min(fits, INLINE_BYTES) : fits;
  const chunks: Buffer[] = [];
  let size = 0;
  async function* whole(): AsyncGenerator<Buffer> {
    yield* chunks.splice(0);
    yield* body;
  }
  for await (const chunk of body) {
    chunks.push(chunk);
    size += chunk.length;
    if (size <= limit) continue;
    if (!hasFiles) throw tooLargeToStore(status, limit);
    // This reads the rest of the body. Should it fail, leaving the loop closes the connection.
    return { ...head, file: await ctx.file('body', whole(), { type: 'application/octet-stream' }) };
  }
  const bytes = Buffer.concat(chunks);
  const text = isUtf8(bytes) ? bytes.toString() : undefined;
  if (text !== undefined && !/[^\t\n\r -\ufffd]/.test(text)) return { ...head, text };
  return { ...head, base64: bytes.toString('base64') };
}

function tooLargeToStore(status: number, limit: number): TaskError {
  const cause = `The upstream answered ${status} with more than ${limit} bytes, which is too much for the store.`;
  return new TaskError('invalid_output', `${cause} Name a place that every machine shares with --files.`);
}
