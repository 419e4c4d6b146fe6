/** Checks that the handlers of a serial key run one at a time, in order. */
import type { Event } from '../history.js';
import { LEASE_MS, SERIAL_TASKS } from '../settings.js';
import { type Evidence, groupBy, type Rule, violation } from './evidence.js';
import { shownStreams } from './streams.js';

/** An attempt, from its start to its last recorded event. */
interface Span {
  start: Event<'start'>;
  until: number;
  /** Whether this attempt's result was stored. */
  won: boolean;
  /** The stream positions that the operation has had. Each manual retry gives it a new position. */
  positions: number[];
}

export const serialRunsInTurn: Rule = function* (evidence) {
  for (const [stream, outcomes] of shownStreams(evidence)) {
    if (!SERIAL_TASKS.includes(stream.split('/')[0] as string)) continue;
    const spans = [...groupBy(outcomes, ({ id }) => id)]
      .flatMap(([id, entries]) => spansOf(evidence, id, entries))
      .sort((a, b) => a.start.at - b.start.at);
    // To save time, compare a span only with the eight before it. A misplaced span also clashes with its neighbours.
    for (const [index, later] of spans.entries()) {
      for (const earlier of spans.slice(Math.max(0, index - 8), index)) {
        const clash = findClash(earlier, later);
        if (clash?.late.some((span) => isExcused(evidence, span, clash.from))) continue;
        if (clash) yield violation('out of order', later.start.id, `${clash.says} ${earlier.start.id} in ${stream}`);
      }
    }
  }
};

function spansOf({ operations }: Evidence, id: string, entries: { position: number }[]): Span[] {
  const positions = entries.map(({ position }) => position);
  const { starts = [], ends = [], kept } = operations.get(id) ?? {};
  return starts.map((start) => {
    const won = kept?.result?.attempt === start.attempt;
    const until = ends.find(({ attempt }) => attempt === start.attempt)?.at ?? start.at;
    return { start, until, won, positions: won ? positions.slice(-1) : positions };
  });
}

/** `late` lists the attempts that may have run past their turn. `from` is when the attempt that took over started. */
function findClash(earlier: Span, later: Span): { says: string; late: Span[]; from: number } | undefined {
  if (Math.min(...earlier.positions) > Math.max(...later.positions))
    return { says: 'started after', late: [later], from: earlier.start.at };
  if (earlier.until > later.start.at) return { says: 'overlapped', late: [earlier, later], from: later.start.at };
  return undefined;
}

/**
 * The order guarantee does not cover an attempt that lost its lease before its worker could stop it. That happens when
 * the worker is frozen, or when the store's clock jumps forward and ends the lease early.
 */
function isExcused(evidence: Evidence, { start, until, won }: Span, rivalAt: number): boolean {
  const freezes = evidence.all('stall').filter(({ pid }) => pid === start.worker);
  const wasFrozen = freezes.some(({ from, at }) => at >= rivalAt - LEASE_MS / 4 && from <= until);
  return !won && (wasFrozen || evidence.hasLeap(rivalAt - LEASE_MS, until));
}
