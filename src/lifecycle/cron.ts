/** Reading a cron line, and finding its ticks. */
import { Cron } from 'croner';
import { messageOf } from '../protocol/errors.js';

/** The first tick after a time, if there is one. */
export type NextTick = (after: number) => number | undefined;

export function parseCron({ cron, timezone = 'UTC' }: { cron: string; timezone?: string }): NextTick {
  try {
    new Intl.DateTimeFormat('en', { timeZone: timezone });
  } catch {
    throw new Error(`"${timezone}" is not a time zone. Use an IANA name, such as "Europe/Paris".`);
  }
  try {
    // Croner would take text with a colon for a single date.
    if (cron.includes(':')) throw new Error('it holds a colon');
    // By default Croner treats "30 2,14 * * *" as an interval, which a clock change would skip or run twice.
    const pattern = new Cron(cron.trim(), { timezone, fixedTimeRule: 'no-wildcard' });
    if (!pattern.nextRun()) throw new Error('it never comes due');
    return (after) => pattern.nextRun(new Date(after))?.getTime();
  } catch (error) {
    const cause = messageOf(error).replace(/^CronPattern: |\.$/g, '');
    throw new Error(
      `"${cron}" is not a usable cron line (${cause}). Write minute, hour, day, month and weekday, as in "30 6 * * 1-5".`,
    );
  }
}

/** The last tick after `after` and no later than `now`, if any. It is a binary search, so long gaps are cheap. */
export function latestTick(next: NextTick, after: number, now: number): number | undefined {
  const isDue = (tick: number | undefined): tick is number => tick !== undefined && tick <= now;
  let latest: number | undefined;
  // No tick lies between `to` and now.
  for (let from = after, to = now; ; ) {
    const tick = next(from);
    if (!isDue(tick)) return latest;
    latest = tick;
    const middle = Math.ceil((tick + to) / 2);
    if (isDue(next(middle))) from = middle;
    else [from, to] = [tick, middle];
  }
}
