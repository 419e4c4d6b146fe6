import { stripVTControlCharacters } from 'node:util';
import { type Field, fieldsOf } from './fields.js';
import { readableUrl } from './url-text.js';

/** One request, as a line of the log tells it. */
export interface Hit {
  /** Any of these may be the client's address. */
  fields: Field[];
  /** The one where the common format has it. */
  host: Field | undefined;
  /** Milliseconds since the epoch. */
  time: number;
  /** `YYYY-MM-DD` on the server's clock, which is the day that the site's owner means. */
  day: string;
  /** Path and query. Absent when the client sent nothing, or something that is not HTTP. */
  target: string | undefined;
  /** 0 where a proxy had no response to log. */
  status: number;
  bytes: number;
  referrer: string | undefined;
}

const MONTHS = ['Jan', 'Feb', 'Mar', 'Apr', 'May', 'Jun', 'Jul', 'Aug', 'Sep', 'Oct', 'Nov', 'Dec'];
const STAMP = /\[(\d\d)\/(\w{3})\/((?:19|20)\d\d):(\d\d:\d\d:\d\d(?:\.\d+)?)\s([+-]\d\d):?(\d\d)\]/;
/** Fields such as a process id or a host may follow the time. One in quotes has no method in it, and no status after it. */
const UP_TO_REQUEST = /^((?:\s+(?:[^\s"]+(?:"[^"]*")?|"(?![A-Z]+\s)[^"\\]*"(?!\s+[\d-]+\s+[\d-]+(?:\s|$)))){0,20})\s+"/;
// The request ends at the quote before the status, so that a quote inside it need not have been escaped.
const FROM_REQUEST = /^(.*?)"(?<!(?<!\\)\\")\s+(?:([1-9]\d\d)|000|0|-1?)\s+(\d{1,15}|-)(?:$|\s+(.*))/s;
const REFERRER = /^"((?:[^"\\]|\\.)*)"/s;
const REQUEST = /^[A-Z][A-Z_-]*\s(\S.*?)(?:\sHTTP\/[\d.]+)?$/s;
const ORIGIN = /^https?:\/\/[^/?]*\/?/i;

/**
 * Reads a line in the common or combined format. A line counts if it is whole as far as the size of the
 * response: what follows may be missing, cut short, or hold further fields.
 */
export function parseLine(line: string): Hit | undefined {
  const stamp = STAMP.exec(line);
  if (!stamp) return undefined;
  const moment = momentOf(stamp);
  const afterStamp = line.slice(stamp.index + stamp[0].length);
  const opening = UP_TO_REQUEST.exec(afterStamp);
  const closing = opening && FROM_REQUEST.exec(afterStamp.slice(opening[0].length));
  if (!moment || !closing) return undefined;

  const [, request = '', status = 0, bytes, rest = ''] = closing;
  const before = fieldsOf('before', stripVTControlCharacters(line.slice(0, stamp.index)) + stamp[0] + opening[1]);
  const target = REQUEST.exec(request)?.[1];
  const referrer = REFERRER.exec(rest)?.[1];
  return {
    fields: [...before, ...fieldsOf('after', rest)],
    // The common format opens with `host ident user [time]`.
    host: before[before.findIndex(({ text }) => text?.includes(stamp[0])) - 3],
    time: moment.time,
    day: moment.day,
    target: target && readableUrl(target.replace(ORIGIN, '/')),
    status: Number(status),
    bytes: bytes === '-' ? 0 : Number(bytes),
    referrer: referrer && referrer !== '-' ? readableUrl(referrer) : undefined,
  };
}

function momentOf(stamp: RegExpExecArray): Pick<Hit, 'time' | 'day'> | undefined {
  const [, date, monthName = '', year, clock, offsetHours, offsetMinutes] = stamp;
  const month = MONTHS.indexOf(monthName) + 1;
  const day = `${year}-${String(month).padStart(2, '0')}-${date}`;
  const time = Date.parse(`${day}T${clock}${offsetHours}:${offsetMinutes}`);
  // Date.parse rolls 31 February over into March.
  const rolledOver = Number(date) > 28 && new Date(day).getUTCDate() !== Number(date);
  return Number.isNaN(time) || rolledOver ? undefined : { time, day };
}
