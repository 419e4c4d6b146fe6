/** The options that say when an operation starts, for submits and for children. */
import { DURATION_FORM, type Duration, durationHint, parseDuration } from '../protocol/duration.js';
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
