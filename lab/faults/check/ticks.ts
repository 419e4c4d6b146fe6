/** Checks that each tick of a schedule is one operation. No operation names its tick, so it is told by its `createdAt`. */
import type { Event } from '../history.js';
import { TICK_SECONDS } from '../settings.js';
import { type Evidence, groupBy, type Rule, violation } from './evidence.js';

const PERIOD_MS = 1000 * TICK_SECONDS;
/** A process that is frozen or cut off can store a tick this many periods late. */
const LATEST = 3;

export const eachTickRunsOnce: Rule = function* (evidence) {
  const ranAt = new Map(evidence.all('ticked').map(({ id, at }) => [id, at]));
  const bySchedule = groupBy(evidence.all('tick'), ({ schedule }) => schedule);
  for (const schedule of evidence.all('setup')[0]?.schedules ?? []) {
    const ticks = (bySchedule.get(schedule) ?? []).toSorted((a, b) => a.createdAt - b.createdAt);
    if (ticks.length === 0 && evidence.all('kept')[0]?.at - evidence.all('submit')[0]?.at > 3 * PERIOD_MS)
      yield violation('lost', schedule, 'had no tick');
    const periods = new Map<number, Event<'tick'>>();
    for (const tick of ticks) {
      const period = freePeriod(tick, periods, ticks[0], evidence.all('leap').length > 0);
      if (period === undefined) yield violation('duplicated', tick.id, `repeats a tick of ${schedule}`);
      else periods.set(period, tick);
    }
    const inOrder = [...periods].sort(([a], [b]) => a - b);
    for (const [index, [period, { id }]] of inOrder.entries()) {
      const [before, earlier] = inOrder[index - 1] ?? [period - 1];
      const [from, to] = [earlier && ranAt.get(earlier.id), ranAt.get(id)];
      if (period - before > 1 && from && to && !maySkip(evidence, from, to))
        yield violation('lost', id, `follows ${period - before - 1} ticks of ${schedule} that never ran`);
      // The last may have been stored as the run ended.
      if (to === undefined && index < inOrder.length - 2) yield violation('lost', id, 'is a tick that never ran');
    }
  }
};

/** Its own period, or an earlier one that has no tick. After the store's clock goes back, a tick can look early. */
function freePeriod(
  tick: Event<'tick'>,
  taken: Map<number, unknown>,
  first: Event<'tick'>,
  mayBeEarly: boolean,
): number | undefined {
  const periodOf = ({ createdAt }: Event<'tick'>): number => Math.floor(createdAt / PERIOD_MS);
  const late = Array.from({ length: LATEST + 1 }, (_, by) => periodOf(tick) - by);
  return [...late, ...(mayBeEarly ? [periodOf(tick) + 1] : [])].find(
    (each) => each >= periodOf(first) && !taken.has(each),
  );
}

/**
 * Of the ticks that pass while a schedule cannot run, only the latest runs. So one may be skipped if the store's clock
 * jumped, or if faults that can hold up a schedule came between the ticks on either side.
 */
function maySkip(evidence: Evidence, from: number, to: number): boolean {
  const holdsUp = ({ name, from: began, at }: Event<'fault'>): boolean =>
    at >= from - PERIOD_MS && began <= to && !/^(caller|remote|handler|event loop|disk full under files)/.test(name);
  return evidence.hasLeap(from - PERIOD_MS, to) || evidence.all('fault').some(holdsUp);
}
