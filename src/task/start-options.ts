/** The options that say when an operation starts, for submits and for children. */
import { DURATION_FORM, type Duration, durationHint, parseDuration, parseWait } from '../protocol/duration.js';
import { invalid } from '../protocol/errors.js';
import { shown } from '../protocol/keys.js';

export function priorityOf({ priority = 0 }: { priority?: number }): number {
  if (Number.isInteger(priority) && Math.abs(priority) <= 100) return priority;
  throw invalid(`The priority must be a whole number from -100 to 100, not ${shown(priority)}.`);
}

export function delayOf({ delay }: { delay?: Duration }): number | undefined {
  if (delay === undefined) return undefined;
  const delayMs = parseDuration(delay);
  if (delayMs === undefined)
    throw invalid(`The delay must be ${DURATION_FORM}, not ${shown(delay)}.${durationHint(delay)}`);
  return delayMs;
}

/** A bare date is refused, as any time without its offset is: the caller's midnight is seldom UTC's. */
export function atOf({ at, delay }: { at?: Date | string; delay?: Duration }): number | undefined {
  if (at === undefined) return undefined;
  if (delay !== undefined) throw invalid('An operation starts after a delay, or at a time. Give only one of them.');
  const time = typeof at === 'string' && !at.includes(':') ? undefined : parseWait(at)?.until;
  if (time !== undefined) return time;
  const form = 'an ISO time with its offset, such as "2027-03-01T09:00:00+01:00", within 100 years';
  throw invalid(`The time to start at must be ${form}, not ${shown(at)}.`);
}

/** A time that is past means now. */
export function delayUntil(at: number | undefined, now: number): number | undefined {
  return at !== undefined && at > now ? Math.ceil(at - now) : undefined;
}
