import { kindOf } from './plain.js';

/** A time of day needs its zone, or the same text would mean different times on different machines. */
const TIME = /^(\d{4}-\d\d-\d\d)(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?:Z|[+-]\d\d:\d\d))?$/;

/** Reads an ISO 8601 time with its zone, or a date, which begins at midnight UTC. Undefined for anything else. */
export function parseTime(text: string): number | undefined {
  const day = TIME.exec(text)?.[1];
  // With a space, `Date` would guess at the format, and take the year 0012 for December.
  // It would also misread a fraction of over nine digits that begins with a zero.
  const time = Date.parse(text.replace(' ', 'T').replace(/(\.\d{3})\d+/, '$1'));
  // `Date` would accept February 30, as a day in March.
  return day && !Number.isNaN(time) && new Date(day).toISOString().startsWith(day) ? time : undefined;
}

/** The same, for an option that may be a `Date` too. */
export function readTime(value: unknown): number | undefined {
  const time = typeof value === 'string' ? parseTime(value) : kindOf(value) === 'Date' ? Number(value) : undefined;
  return Number.isNaN(time) ? undefined : time;
}
