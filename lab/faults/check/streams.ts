/** Checks that a stream skips no position, gives the same outcomes on every read, and follows the submit order. */
import { isDeepStrictEqual } from 'node:util';
import type { Outcome } from '../../../src/protocol/wire.js';
import type { Event, Result } from '../history.js';
import { type Evidence, groupBy, type OperationHistory, type Rule, reopeners, violation } from './evidence.js';

/** Each stream's outcomes, sorted by position. If a position was read more than once, the last read is used. */
export function shownStreams(evidence: Evidence): Map<string, Outcome<Result>[]> {
  const streams = [...groupBy(evidence.all('page'), ({ stream }) => stream)].map(([stream, pages]) => {
    const byPosition = new Map(pages.flatMap(({ outcomes }) => outcomes).map((each) => [each.position, each]));
    return [stream, [...byPosition.values()].sort((a, b) => a.position - b.position)] as const;
  });
  return new Map(streams);
}

/** The workload never deletes an ordered operation, so a page must not skip any position. */
export const pagesAreInOrder: Rule = function* (evidence) {
  const first = new Map<string, Outcome<Result>>();
  for (const { stream, after, next, outcomes } of evidence.all('page')) {
    if (next !== after + outcomes.length || outcomes.some(({ position }, index) => position !== after + index + 1))
      yield violation(
        'out of order',
        stream,
        `went from ${after} to ${next} by [${outcomes.map((each) => each.position)}]`,
      );
    for (const outcome of outcomes) {
      const place = `${stream} ${outcome.position}`;
      if (!first.has(place)) first.set(place, outcome);
      else if (!isDeepStrictEqual(first.get(place), outcome))
        yield violation('out of order', outcome.id, `is shown at ${place}, which had shown something else`);
    }
  }
};

export const streamsAreComplete: Rule = function* (evidence) {
  const entries = [...shownStreams(evidence)].flatMap(([stream, all]) => all.map((each) => ({ ...each, stream })));
  const byId = groupBy(entries, ({ id }) => id);
  for (const [id, shown] of byId) {
    const operation = evidence.operations.get(id);
    if (!operation || shown.some(({ stream }) => stream !== operation.submits[0]?.stream))
      yield violation('invented', id, 'is in a stream that it was not submitted to');
    else if (shown.length > 1 + reopeners(operation).length || shown.slice(0, -1).some(({ result }) => result))
      yield violation('duplicated', id, `is in its stream ${shown.length} times`);
  }
  for (const { id, kept, submits } of evidence.operations.values()) {
    if (!kept || !submits[0]?.stream) continue;
    const { position, status, result } = byId.get(id)?.at(-1) ?? {};
    if (!isDeepStrictEqual([position, status, result], [kept.position, kept.state, kept.result]))
      yield violation('lost', id, 'has an outcome that its stream does not show');
  }
};

/**
 * Positions must follow a sender's sequence numbers. Without numbers, a submit that was acknowledged before another was
 * sent must have the earlier position. A broker's confirm promises no position.
 */
export const positionsFollowSubmits: Rule = function* (evidence) {
  for (const outcomes of shownStreams(evidence).values()) {
    let [lastNumber, lastSent] = [0, Number.NEGATIVE_INFINITY];
    for (const id of new Set(outcomes.map((each) => each.id))) {
      const { submits = [] } = evidence.operations.get(id) ?? ({} as Partial<OperationHistory>);
      const { number, published } = submits[0] ?? ({} as Partial<Event<'submit'>>);
      if (published) continue;
      const answeredAt = submits.find((submit) => submit.id === id)?.at ?? Number.POSITIVE_INFINITY;
      if (number === undefined ? answeredAt < lastSent : number < lastNumber)
        yield violation('out of order', id, 'has a position behind one that was submitted after it');
      lastNumber = Math.max(lastNumber, number ?? 0);
      if (submits.length > 0) lastSent = Math.max(lastSent, Math.min(...submits.map(({ sent }) => sent)));
    }
  }
};
