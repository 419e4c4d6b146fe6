/** Replays the upstream's stored response to the caller. */
import { Readable } from 'node:stream';
import type { Result } from '../../operations/operations.js';
import { RaincheckError } from '../../protocol/errors.js';
import type { UpstreamAnswer } from '../../protocol/upstream.js';
import type { FileLink } from '../../protocol/wire.js';
import type { Reply } from '../http/reply.js';
import { SANDBOX_HEADERS } from '../rest/download.js';
import type { Session } from '../session.js';

export async function sendUpstreamAnswer(reply: Reply, session: Session, { id, result }: Result): Promise<void> {
  const { status, headers, text, base64 = '', file } = JSON.parse(result) as UpstreamAnswer;
  const bytes = text === undefined ? Buffer.from(base64, 'base64') : Buffer.from(text);
  // Open the file first, so that an error response does not carry the upstream's headers.
  const stream = file && reply.request.method !== 'HEAD' ? await openFile(session, id, file) : Readable.from(bytes);

  const { location, ...kept } = headers;
  reply.status = status;
  Object.assign(reply.headers, kept, SANDBOX_HEADERS);
  Object.assign(reply.headers, { 'cache-control': 'no-store', 'raincheck-upstream-status': status });
  if (status !== 204 && status !== 304) reply.headers['content-length'] = file?.size ?? bytes.length;
  // Clients follow a redirect's Location. The upstream's could lead anywhere, and Raincheck's own would loop.
  if (location !== undefined) reply.headers['raincheck-upstream-location'] = location;
  if (status >= 300 && status < 400) delete reply.headers.location;
  await reply.sendStream(stream);
}

/** A redirect to S3 would lose the upstream's status, so the bytes pass through here. */
async function openFile({ operations }: Session, id: string, { url, type }: FileLink): Promise<Readable> {
  const [token, name] = url.split('/').slice(-2) as [string, string];
  const file = await operations.file({ id, token, name });
  const download = await file.download({ type, disposition: 'attachment' });
  if ('stream' in download) return download.stream;
  const response = await fetch(download.redirect).catch(() => undefined);
  if (response?.ok && response.body) return Readable.from(response.body, { objectMode: false });
  await response?.body?.cancel();
  const cause = response ? `answered ${response.status}` : 'cannot be reached';
  throw new RaincheckError('unavailable', `The file store ${cause}. Ask for the result again.`);
}
