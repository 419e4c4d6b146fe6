/** Checks that a recorded event explains each outcome, and that all readers see the same outcome. */
import { isDeepStrictEqual } from 'node:util';
import { hasEnded, type Status } from '../../../src/protocol/wire.js';
import type { Event } from '../history.js';
import { isAtMostOnce, RETRIES } from '../settings.js';
import { asked, type OperationHistory, type Rule, reopeners, spanOf, violation } from './evidence.js';

type Seen = Event<'seen'>;

const isEnded = ({ state }: Seen): boolean => state !== 'live' && state !== 'gone' && hasEnded(state as Status);

export const resultNeverChanges: Rule = function* ({ operations }) {
  for (const { id, seen } of operations.values()) {
    const success = seen.find(({ state }) => state === 'succeeded');
    if (!success) continue;
    const later = seen.find(({ state, sent }) => sent > success.at && state !== 'succeeded' && state !== 'gone');
    if (later) yield violation('lost', id, `had succeeded, and was then ${later.state}`);
    const results = seen.flatMap(({ result }) => result ?? []);
    if (results.some((result) => !isDeepStrictEqual(result, results[0])))
      yield violation('duplicated', id, 'had two results');
  }
};

/** Another response may contradict a failure or a cancel only if the operation may have been reopened in between. */
export const oneWinner: Rule = function* ({ operations }) {
  for (const operation of operations.values()) {
    const { id, seen } = operation;
    for (const failure of seen.filter((each) => isEnded(each) && each.state !== 'succeeded')) {
      const rival = seen.find((other) => contradicts(other, failure) && !mayReopenBetween(operation, failure, other));
      if (rival)
        yield violation('duplicated', id, `was ${failure.state} and also ${rival.state}, and nobody reopened it`);
    }
  }
};

function contradicts(other: Seen, failure: Seen): boolean {
  if (isEnded(other)) return other.state !== failure.state || other.code !== failure.code;
  return other.state !== 'gone' && other.sent > failure.at;
}

function mayReopenBetween(operation: OperationHistory, one: Seen, other: Seen): boolean {
  return reopeners(operation)
    .map(spanOf)
    .some(({ from, to }) => from <= Math.max(one.at, other.at) && to >= Math.min(one.sent, other.sent));
}

export const uploadsArriveWhole: Rule = function* ({ operations }) {
  for (const { id, submits, seen } of operations.values()) {
    if (seen.some(({ result }) => result && result.digest !== submits[0]?.digest) && submits.length > 0)
      yield violation('invented', id, 'read an upload that is not the one that was sent');
  }
};

export const outcomeHasCause: Rule = function* ({ operations }) {
  for (const operation of operations.values()) {
    const baseless = operation.seen.find((seen) => isEnded(seen) && !hasCause(operation, seen));
    if (baseless)
      yield violation('invented', operation.id, `was ${baseless.state} (${baseless.code ?? 'result'}) with no cause`);
  }
};

function hasCause(operation: OperationHistory, seen: Seen): boolean {
  const { state, code, result, at } = seen;
  const attempt = result?.attempt ?? seen.attempt;
  const ended = (how: Event<'end'>['how']): boolean =>
    operation.ends.some((end) => end.how === how && end.at <= at && end.attempt === (attempt ?? end.attempt));
  // `children.ts` checks a batch's result, and why an awaited child was canceled.
  if (state === 'succeeded' && operation.task === 'batch') return true;
  if (state === 'canceled' && operation.spawn?.awaited) return true;
  if (state === 'succeeded')
    return ended('returned') && (result ? result.n === operation.n : seen !== operation.seen.at(-1) || !operation.kept);
  if (state === 'canceled') return asked(operation, 'cancel').some(({ sent }) => sent <= at);
  if (code === 'refused') return ended('refused');
  const spent = attempt === undefined || attempt > (isAtMostOnce(operation.task) ? 0 : RETRIES);
  return spent && (code === 'handler_error' ? ended('threw') : code === 'worker_lost' || code === 'timeout');
}
