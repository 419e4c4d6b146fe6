/** Checks that no limit was passed. Each rule uses only times that certainly lie within what the limit counts. */
import { LIMITS } from '../settings.js';
import { type Evidence, groupBy, type OperationHistory, type Rule, type Violation, violation } from './evidence.js';
import { CLOCK_SLACK_MS } from './steps.js';

type Span = [from: number, to: number];

const startedOf = ({ operations }: Evidence, task: string): OperationHistory[] =>
  [...operations.values()].filter((operation) => operation.task === task && operation.starts.length > 0);
const tenantOf = ({ submits }: OperationHistory): string => submits[0].tenant;
const keyOf = ({ submits }: OperationHistory): string => `${submits[0].tenant}/${submits[0].gate}`;

/** From the start of the first attempt, or of the one that succeeded, until that one returned. */
function spanOf({ starts, ends, kept }: OperationHistory, from: 'first' | 'winner'): Span[] {
  const isWinner = ({ attempt }: { attempt: number }): boolean => attempt === kept?.result?.attempt;
  const [start, end] = [from === 'first' ? starts[0] : starts.find(isWinner), ends.find(isWinner)];
  return start && end ? [[start.at, end.at]] : [];
}

function* atMost(most: number, name: string, spans: Span[]): Iterable<Violation> {
  const changes = spans.flatMap(([from, to]) => [
    [from, 1],
    [to, -1],
  ]);
  let [open, peak] = [0, 0];
  for (const [, change] of changes.sort((a, b) => a[0] - b[0] || a[1] - b[1])) {
    open += change;
    peak = Math.max(peak, open);
  }
  if (peak > most) yield violation('out of order', name, `had ${peak} at once, and its limit is ${most}`);
}

const spans = (group: OperationHistory[], from: 'first' | 'winner'): Span[] =>
  group.flatMap((each) => spanOf(each, from));

export const activeLimitsHold: Rule = function* (evidence) {
  const gated = startedOf(evidence, 'gated');
  for (const [tenant, group] of groupBy(gated, tenantOf))
    yield* atMost(LIMITS.active[tenant], `perTenant ${tenant}`, spans(group, 'first'));
  for (const [key, group] of groupBy(gated, keyOf))
    yield* atMost(LIMITS.activePerKey, `perKey ${key}`, spans(group, 'first'));
};

export const maxRunningHolds: Rule = function* (evidence) {
  yield* atMost(LIMITS.running, 'maxRunning', spans(startedOf(evidence, 'capped'), 'winner'));
};

/** Of the operations that were sent from some moment on, `max` may start at once, and `max` more after each `per`. */
function* atRate(
  evidence: Evidence,
  { max, per }: typeof LIMITS.rate,
  name: string,
  group: OperationHistory[],
): Iterable<Violation> {
  const bySent = group
    .map(({ submits, starts }) => ({ sent: Math.min(...submits.map(({ sent }) => sent)), started: starts[0].at }))
    .sort((a, b) => a.sent - b.sent);
  for (const [index, { sent }] of bySent.entries()) {
    const starts = bySent
      .slice(index, index + 4 * max)
      .map(({ started }) => started)
      .sort((a, b) => a - b);
    const early = starts.findIndex((at, rank) => at < sent + Math.floor(rank / max) * per - CLOCK_SLACK_MS);
    if (early >= 0 && !evidence.hasLeap(sent, starts[early]))
      yield violation(
        'out of order',
        name,
        `started ${early + 1} within ${Math.round(starts[early] - sent)} ms, at a rate of ${max} in ${per}`,
      );
  }
}

export const ratesHold: Rule = function* (evidence) {
  const rated = startedOf(evidence, 'rated');
  for (const [tenant, group] of groupBy(rated, tenantOf))
    yield* atRate(evidence, LIMITS.rate, `perTenant ${tenant}`, group);
  for (const [key, group] of groupBy(rated, keyOf)) yield* atRate(evidence, LIMITS.ratePerKey, `perKey ${key}`, group);
};
