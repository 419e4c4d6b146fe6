import ms, { type StringValue } from 'ms';
import { shown } from './keys.js';
import { readTime } from './time.js';

/** Text with a unit, such as `'30s'` or `'7d'`, or a number of milliseconds. */
export type Duration = string | number;

const LONGEST_MS = ms('100y');
const LONGEST_TEXT = 41;

export const DURATION_FORM = 'a duration with a unit, such as "500ms", "30s", "10m", "2h" or "7d"';

/** To many tools "M" is months, and to others minutes. */
const AMBIGUOUS = /^(\d*\.?\d+) *Ms?$/;
const MONTHS = /^\d*\.?\d+ *(mos?|mons?|mths?|months?)$/i;

/** Whole milliseconds, or undefined for anything else. Text needs its unit: "30" could mean seconds or milliseconds. */
export function parseDuration(value: unknown): number | undefined {
  if (durationHint(value)) return undefined;
  const parsed = typeof value === 'string' ? lengthOf(value.trim()) : value;
  return typeof parsed === 'number' && parsed >= 0 && parsed <= LONGEST_MS ? Math.ceil(parsed) : undefined;
}

/** Multiplies whole numbers, since in floats 1.1 hours is a little over 3,960,000 ms, and would be rounded up. */
function lengthOf(text: string): number | undefined {
  const [, whole, fraction = '', unit] = /^(?=\.?\d)(\d*)(?:\.(\d+))? *([a-z]+)$/i.exec(text) ?? [];
  const unitMs = unit && text.length <= LONGEST_TEXT ? ms(`1${unit}` as StringValue) : undefined;
  if (!unitMs) return undefined;
  const scale = 10n ** BigInt(fraction.length);
  return Number((BigInt(whole + fraction) * BigInt(unitMs) + scale - 1n) / scale);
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
