/** Reads an HTTP request's body and headers. The values are validated in `operations/`. */
import { isUtf8 } from 'node:buffer';
import type { IncomingHttpHeaders } from 'node:http';
import type { SubmitOptions } from '../../operations/submit/submission.js';
import { invalid, RaincheckError } from '../../protocol/errors.js';
import { decodeText, type Json, LazyJson, noInput } from '../../protocol/json.js';
import { quote, suggest } from '../../protocol/suggest.js';
import { MAX_WAIT_S } from '../session.js';

const SUBMIT_HEADERS = [
  'Raincheck-Sender',
  'Raincheck-Sequence',
  'Raincheck-Delay',
  'Raincheck-At',
  'Raincheck-Tags',
  'Raincheck-Priority',
  'Raincheck-Callback',
];
const KNOWN_HEADERS = new Set(SUBMIT_HEADERS.map((name) => name.toLowerCase()));

export function jsonBody(headers: IncomingHttpHeaders, bytes: Buffer): Json {
  if (bytes.length === 0) {
    if (!hasJsonType(headers)) return noInput();
    throw invalid('The body is empty, which is not JSON. Send {} if there is no input.');
  }
  requirePlainJson(headers);
  return new LazyJson(decodeText(bytes));
}

export function requirePlainJson(headers: IncomingHttpHeaders): void {
  if (!hasJsonType(headers)) {
    const type = headers['content-type'];
    const cause = type === undefined ? 'The body has no Content-Type.' : `The body's Content-Type is ${quote(type)}.`;
    const fix = 'Send JSON with "Content-Type: application/json" (in curl, use --json).';
    throw new RaincheckError('unsupported_type', `${cause} ${fix}`);
  }
  refuseCompressed(headers);
}

export function hasJsonType({ 'content-type': type = '' }: IncomingHttpHeaders): boolean {
  return /^application\/([\w.-]+\+)?json\s*(;|$)/i.test(type);
}

export function refuseCompressed({ 'content-encoding': encoding = 'identity' }: IncomingHttpHeaders): void {
  if (encoding === 'identity') return;
  const cause = `A body with Content-Encoding ${quote(encoding)} cannot be read.`;
  throw new RaincheckError('unsupported_type', `${cause} Send it uncompressed.`);
}

/** Finds a header that sets a submit option over REST. The RPC protocols refuse these, rather than ignore them. */
export function findSubmitHeader(headers: IncomingHttpHeaders): string | undefined {
  return Object.keys(headers).find((name) => /^(idempotency-key$|raincheck-)/.test(name));
}

export function submitOptions(headers: IncomingHttpHeaders): SubmitOptions {
  refuseUnknownHeaders(headers);
  const text = headers as Record<string, string | undefined>;
  return {
    idempotencyKey: headerText(text['idempotency-key']),
    sender: headerText(text['raincheck-sender']),
    sequence: wholeNumber(text['raincheck-sequence'], 'Raincheck-Sequence', 'a positive integer'),
    delay: text['raincheck-delay'],
    at: unquote(text['raincheck-at']),
    tags: tagsIn(text['raincheck-tags']),
    priority: wholeNumber(text['raincheck-priority'], 'Raincheck-Priority', 'a whole number from -100 to 100'),
    callback: headerText(text['raincheck-callback']),
  };
}

/** A mistyped option would otherwise be ignored: work meant for tomorrow would run now, or a repeat would run twice. */
function refuseUnknownHeaders(headers: IncomingHttpHeaders): void {
  for (const name in headers) {
    if (!name.startsWith('raincheck-') || KNOWN_HEADERS.has(name)) continue;
    const shown = name.replace(/\b[a-z]/g, (letter) => letter.toUpperCase());
    throw invalid(`A submit has no header ${quote(shown)}. ${suggest(shown, SUBMIT_HEADERS)}`);
  }
}

/** Node decodes headers as Latin-1. Decoding them as UTF-8 makes a key match the same key over other protocols. */
function decodeHeader(value: string): string {
  const bytes = Buffer.from(value, 'latin1');
  return isUtf8(bytes) ? bytes.toString() : value;
}

function headerText(value: string | undefined): string | undefined {
  return value === undefined ? undefined : unquote(decodeHeader(value));
}

/** Separated by commas. A tag that holds a comma goes in double quotes. */
function tagsIn(header: string | undefined): string[] | undefined {
  if (header === undefined) return undefined;
  const items = decodeHeader(header).match(/(?<=^|,)\s*"(?:[^"\\]|\\.)*"\s*(?=,|$)|[^,]+/g) ?? [];
  return items.map((item) => unquote(item.trim()) as string);
}

/** Unquotes a structured-field string (RFC 8941). Returns any other value unchanged. */
export function unquote(value: string | undefined): string | undefined {
  const inner = value === undefined ? undefined : /^"((?:[^"\\]|\\["\\])*)"$/.exec(value)?.[1];
  return inner === undefined ? value : inner.replace(/\\(.)/g, '$1');
}

export function wholeNumber(value: string | undefined, name: string, form = 'a whole number'): number | undefined {
  if (value === undefined) return undefined;
  if (/^[+-]?\d+$/.test(value) && Number.isSafeInteger(Number(value))) return Number(value);
  throw invalid(`${name} must be ${form}, not ${quote(value)}.`);
}

/** The seconds of `Prefer: wait=N`. As RFC 7240 asks, a preference that cannot be read is ignored. */
export function preferredWait(prefer: string | string[] | undefined): number {
  if (prefer === undefined) return 0;
  const seconds = /(?:^|[,;])\s*wait\s*=\s*"?(\d+(?:\.\d+)?)"?\s*(?:$|[,;])/i.exec(String(prefer))?.[1];
  return Math.min(MAX_WAIT_S, Number(seconds ?? 0));
}
