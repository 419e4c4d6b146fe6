/** XML-RPC's simple types, as JSON values. A date and bytes have no JSON type, so they become text. */
import { invalid } from '../../protocol/errors.js';
import { inexactNumberError, isRepresentable } from '../../protocol/numbers.js';
import { quote } from '../../protocol/suggest.js';
import { parseTime } from '../../protocol/time.js';

const DATE_TIME = /^(\d{4})-?(\d\d)-?(\d\d)T(\d\d):?(\d\d):?(\d\d(?:\.\d+)?)(?:(Z)|([+-]\d\d):?(\d\d)?)?$/;

/** Each reader returns undefined for text that is not of its type. */
const READERS: Record<string, (text: string) => unknown> = {
  string: (text) => text,
  int: readInteger,
  i1: readInteger,
  i2: readInteger,
  i4: readInteger,
  i8: readInteger,
  boolean: (text) => (/^\s*[01]\s*$/.test(text) ? Number(text) === 1 : undefined),
  double: readDouble,
  float: readDouble,
  nil: (text) => (text.trim() === '' ? null : undefined),
  'dateTime.iso8601': readDateTime,
  base64: readBase64,
};

export function isScalar(type: string): boolean {
  return Object.hasOwn(READERS, type);
}

export function readScalar(type: string, text: string): unknown {
  const value = READERS[type]?.(text);
  if (value !== undefined) return value;
  throw invalid(`${quote(text)} is not a valid <${type}>. Correct it, or send a <string>.`);
}

function readInteger(text: string): number | undefined {
  if (!/^[+-]?\d+$/.test(text.trim())) return undefined;
  if (Number.isSafeInteger(Number(text))) return Number(text);
  throw inexactNumberError(text);
}

function readDouble(text: string): number | undefined {
  const literal = text.trim();
  if (!/^[+-]?(\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?$/i.test(literal)) return undefined;
  if (isRepresentable(literal, true)) return Number(literal);
  throw inexactNumberError(literal);
}

/** Adds no time zone, because XML-RPC does not say which one a bare time is in. */
function readDateTime(text: string): string | undefined {
  const [, year, month, day, hour, minute, second, utc = '', hours, minutes = '00'] = DATE_TIME.exec(text.trim()) ?? [];
  const iso = `${year}-${month}-${day}T${hour}:${minute}:${second}${hours ? `${hours}:${minutes}` : utc}`;
  return parseTime(hours || utc ? iso : `${iso}Z`) === undefined ? undefined : iso;
}

function readBase64(text: string): string | undefined {
  const packed = text.replace(/\s+/g, '');
  return packed.length % 4 === 0 && /^[A-Za-z0-9+/]*={0,2}$/.test(packed) ? packed : undefined;
}
