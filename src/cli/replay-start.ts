import type { ReplayStart } from '../broker/broker.js';
import { durationHint, parseDuration } from '../protocol/duration.js';
import { SetupError } from '../protocol/errors.js';
import { quote } from '../protocol/suggest.js';
import { parseTime } from '../protocol/time.js';

/** Reads `--from`. */
export function parseStart(text: string, now: number): ReplayStart {
  if (/^\d{1,15}$/.test(text)) return { offset: Number(text) };
  const agoMs = parseDuration(text);
  if (agoMs !== undefined) return { time: now - agoMs };
  const time = parseTime(text);
  if (time !== undefined) return { time };
  throw new SetupError(
    `--from must be an offset such as 120, a date or a time with its zone such as 2026-01-05T10:00:00Z, or how long ago such as 2h, not ${quote(text)}.${durationHint(text)}`,
  );
}
