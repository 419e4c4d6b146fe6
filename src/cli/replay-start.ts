import type { ReplayStart } from '../broker/broker.js';
import { durationHint, parseDuration } from '../protocol/duration.js';
import { SetupError } from '../protocol/errors.js';
import { quote } from '../protocol/suggest.js';

/** A time of day needs its zone, or the same command would replay different submits on different machines. */
const TIME = /^(\d{4}-\d\d-\d\d)(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?:Z|[+-]\d\d:\d\d))?$/;

/** Reads `--from`. */
export function parseStart(text: string, now: number): ReplayStart {
  if (/^\d{1,15}$/.test(text)) return { offset: Number(text) };
  const agoMs = parseDuration(text);
  if (agoMs !== undefined) return { time: now - agoMs };
  const day = TIME.exec(text)?.[1];
  const time = Date.parse(text);
  // `Date` would accept February 30, as a day in March.
  if (day && !Number.isNaN(time) && new Date(day).toISOString().startsWith(day)) return { time };
  throw new SetupError(
    `--from must be an offset such as 120, a date or a time with its zone such as 2026-01-05T10:00:00Z, or how long ago such as 2h, not ${quote(text)}.${durationHint(text)}`,
  );
}
