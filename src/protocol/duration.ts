import ms, { type StringValue } from 'ms';
import { shown } from './keys.js';
import { readTime } from './time.js';

/** Text with a unit, such as `'30s'` or `'7d'`, or a number of milliseconds. */
export type Duration = string | number;

const LONGEST_MS = ms('100y');

export const DURATION_FORM = 'a duration with a unit, such as "500ms", "30s", "10m", "2h" or "7d"';

/** To many tools "M" is months, and to others minutes. */
const AMBIGUOUS = /^(\d*\.?\d+) *Ms?$/;
const MONTHS = /^\d*\.?\d+ *(mos?|mons?|mths?|months?)$/i;

/** Whole milliseconds, or undefined for anything else. Text needs its unit: "30" could mean seconds or milliseconds. */
export function parseDuration(value: unknown): number | undefined {
  if (durationHint(value)) return undefined;
  const parsed =
    typeof value === 'string' && /^.{1,40}[a-z]$/i.test(value.trim()) ? ms(value.trim() as StringValue) : value;
  return typeof parsed === 'number' && parsed >= 0 && parsed <= LONGEST_MS ? Math.ceil(parsed) : undefined;
}

/** A sentence to append when a duration is refused for being ambiguous. Empty for any other value. */
export function durationHint(value: unknown): string {
  const text = typeof value === 'string' ? value.trim().slice(0, 50) : '';
  const count = AMBIGUOUS.exec(text)?.[1];
  const inDays = 'in days, such as "30d"';
  if (count)
    return ` "${text}" is ambiguous: it could be minutes or months. Write "${count}m" for minutes, and months ${inDays}.`;
  return MONTHS.test(text) ? ` "${text}" is ambiguous, since months differ in length. Write it ${inDays}.` : '';
}

export function formatDuration(milliseconds: number): string {
  const short = ms(milliseconds);
  return ms(short as StringValue) === milliseconds ? short : `${milliseconds}ms`;
}

/** A wait, as a length or as the time at which it ends. A time may be text, since that is how a step gives a `Date`. */
export function parseWait(value: unknown): { delayMs?: number; until?: number } | undefined {
  const delayMs = parseDuration(value);
  if (delayMs !== undefined) return { delayMs };
  const time = readTime(value);
  return time !== undefined && time <= Date.now() + LONGEST_MS ? { until: Math.max(0, time) } : undefined;
}

/** Ends the sentence that refuses a wait. */
export function waitHint(value: unknown): string {
  return `a Date or an ISO time with its zone, within 100 years, or ${DURATION_FORM}, not ${shown(value)}.${durationHint(value)}`;
}
