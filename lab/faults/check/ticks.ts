/** Checks that each tick of a schedule is one operation. No operation names its tick, so it is told by its `createdAt`. */
import type { Event } from '../history.js';
import { ADMIN, TICK_SECONDS } from '../settings.js';
import { type Evidence, groupBy, type Rule, violation } from './evidence.js';

const PERIOD_MS = 1000 * TICK_SECONDS;
/** A process that is frozen or cut off can store a tick this many periods late. */
const LATEST = 3;

/** A tick whose worker dies runs again much later, so only its first run says when it was stored. */
const firstRuns = (evidence: Evidence): Map<string, number> =>
  new Map(
    evidence
      .all('ticked')
      .toReversed()
      .map(({ id, at }) => [id, at]),
  );

/** For each schedule: the tick of each period, and those that found no period free. */
function* schedulesOf(evidence: Evidence) {
  const bySchedule = groupBy(evidence.all('tick'), ({ schedule }) => schedule);
  const ranAt = firstRuns(evidence);
  const followsSetback = (time = Number.POSITIVE_INFINITY): boolean =>
    evidence.all('setback').some(({ at }) => at <= time && time - at <= LATEST * PERIOD_MS);
  for (const schedule of evidence.all('setup')[0]?.schedules ?? []) {
    const ticks = (bySchedule.get(schedule) ?? []).toSorted((a, b) => a.createdAt - b.createdAt);
    const [periods, extra] = [new Map<number, Event<'tick'>>(), [] as Event<'tick'>[]];
    for (const tick of ticks) {
      const period = freePeriod(tick, periods, ticks[0], followsSetback(ranAt.get(tick.id)));
      if (period === undefined) extra.push(tick);
      else periods.set(period, tick);
    }
    yield { schedule, inOrder: [...periods].sort(([a], [b]) => a - b), extra };
  }
}

export const eachTickRunsOnce: Rule = function* (evidence) {
  const ran = new Set(evidence.all('ticked').map(({ id }) => id));
  for (const { schedule, inOrder, extra } of schedulesOf(evidence)) {
    for (const { id } of extra) yield violation('duplicated', id, `repeats a tick of ${schedule}`);
    // The last two may have been stored as the run ended.
    for (const [, { id }] of inOrder.slice(0, -2))
      if (!ran.has(id)) yield violation('lost', id, 'is a tick that never ran');
  }
};

export const noTickIsSkipped: Rule = function* (evidence) {
  const ranAt = firstRuns(evidence);
  const endedAt = evidence.all('kept')[0]?.at ?? 0;
  for (const { schedule, inOrder } of schedulesOf(evidence)) {
    const times = inOrder.flatMap(([period, { id }]) => (ranAt.has(id) ? { period, at: ranAt.get(id) as number } : []));
    if (endedAt - (times.at(-1) ?? evidence.all('setup')[0]).at > (LATEST + 1) * PERIOD_MS)
      yield violation('lost', schedule, 'stopped ticking');
    for (const [index, { period, at }] of times.slice(1).entries()) {
      const skipped = period - times[index].period - 1;
      if (skipped > 0 && !maySkip(evidence, schedule, times[index].at, at))
        yield violation('lost', schedule, `skipped ${skipped} ticks before period ${period}`);
    }
  }
};

export function countSkipped(evidence: Evidence): number {
  const skipped = ({ inOrder }: { inOrder: [number, unknown][] }): number =>
    (inOrder.at(-1)?.[0] ?? -1) - (inOrder[0]?.[0] ?? 0) + 1 - inOrder.length;
  return [...schedulesOf(evidence)].reduce((sum, schedule) => sum + skipped(schedule), 0);
}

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
 * jumped, or if a fault that can hold up a schedule for seconds came between the ticks on either side. Every process runs
 * the declared schedule, so that takes a fault of the store. A tenant's also waits out the lease of a process that fails.
 */
function maySkip(evidence: Evidence, schedule: string, from: number, to: number): boolean {
  const harmless =
    /^(caller|remote|handler|event loop|clock of|store's clock|disk full under files|S3|broker)|reply lost/;
  const holdsUp = ({ name, target, from: began, at }: Event<'fault'>): boolean =>
    at >= from - PERIOD_MS && began <= to && (schedule === ADMIN ? target === 'store' : !harmless.test(name));
  return evidence.hasLeap(from - PERIOD_MS, to) || evidence.all('fault').some(holdsUp);
}
