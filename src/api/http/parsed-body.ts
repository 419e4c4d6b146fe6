import { invalid, RaincheckError } from '../../protocol/errors.js';
import type { HttpRequest } from './transport.js';

const FIX = 'or have Raincheck mounted before the parser.';

/**
 * Recovers the bytes of a body that the application's parser, such as `express.json()`, has already read. Parsed JSON
 * is serialised again, unless `exact` asks for the original bytes.
 */
export function parsedBody({ body, headers }: HttpRequest & { body?: unknown }, exact: boolean): Buffer {
  const length = Number(headers['content-length']);
  if (length === 0 || (body === undefined && !length && !headers['transfer-encoding'])) return Buffer.alloc(0);
  // A parser decompresses the body. A string parsed from JSON has lost its quotes, so its length differs.
  const isAsSent = Buffer.isBuffer(body) || (typeof body === 'string' && Buffer.byteLength(body) === length);
  if (isAsSent && (headers['content-encoding'] ?? 'identity') === 'identity') return Buffer.from(body);
  const isParsed = body !== undefined && !isAsSent && (typeof body !== 'string' || length > 0);
  if (isParsed && !exact && /json/i.test(headers['content-type'] ?? ''))
    return Buffer.from(JSON.stringify(body, refuseRounded));
  const fix = exact ? 'Have Raincheck mounted before the parser.' : `Send JSON with a Content-Length, ${FIX}`;
  const cause = "This server's body parser has read the body before Raincheck could.";
  throw new RaincheckError('unsupported_type', `${cause} ${fix}`);
}

function refuseRounded(_name: string, value: unknown): unknown {
  if (typeof value !== 'number' || Math.abs(value) <= Number.MAX_SAFE_INTEGER) return value;
  const cause = `The number ${value} may have been rounded by this server's body parser.`;
  throw invalid(`${cause} Send it as a string, ${FIX}`);
}
