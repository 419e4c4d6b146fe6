/** Checks that each accepted request creates exactly one operation, which finishes and is not lost. */
import { asked, groupBy, type OperationHistory, type Rule, spanOf, violation, wasRefused } from './evidence.js';

function mayHaveEnded(operation: OperationHistory): boolean {
  const { starts, seen } = operation;
  return starts.length + asked(operation, 'cancel').length > 0 || seen.some(({ state }) => state === 'failed');
}

/** Whether retention or a delete may legitimately have removed the operation before the time `by`. */
function mayBeGone(operation: OperationHistory, by: number): boolean {
  const expired = operation.task === 'brief' && operation.ends.some(({ how, at }) => how === 'returned' && at < by);
  return expired || (mayHaveEnded(operation) && asked(operation, 'delete').some(({ sent }) => sent < by));
}

export const acknowledgedIsKept: Rule = function* ({ operations }) {
  for (const operation of operations.values()) {
    const { id, kept, seen, submits } = operation;
    if (!submits.some((submit) => submit.id === id)) continue;
    const missedAt = seen.find(({ state }) => state === 'gone')?.at ?? (kept ? undefined : Number.POSITIVE_INFINITY);
    if (missedAt !== undefined && !mayBeGone(operation, missedAt))
      yield violation('lost', id, 'was acknowledged, and then was not there');
  }
};

/** An acknowledged retry must lead to another attempt, unless a cancel may have followed it. */
export const retryTakesEffect: Rule = function* ({ operations }) {
  for (const operation of operations.values()) {
    const { id, kept, seen } = operation;
    for (const { sent } of asked(operation, 'retry').filter(({ status }) => status === 200)) {
      const before = seen.find((answer) => answer.sent === sent)?.attempt;
      const canceled = asked(operation, 'cancel').some((cancel) => spanOf(cancel).to >= sent);
      if (kept && before !== undefined && (kept.attempt ?? 0) <= before && !canceled)
        yield violation('lost', id, 'was retried, and had no further attempt');
    }
  }
};

export const nothingRunsUnasked: Rule = function* ({ operations }) {
  for (const { id, n, submits, starts } of operations.values()) {
    if (submits.length === 0) yield violation('invented', id, 'was never submitted');
    else if (submits.every(wasRefused)) yield violation('invented', id, 'exists, though its submit was refused');
    else if (submits.some(({ bad }) => bad === 'invalid')) yield violation('invented', id, 'should have been refused');
    else if (starts.some((start) => start.n !== n)) yield violation('invented', id, "ran with another's input");
  }
};

export const oneOperationEach: Rule = function* (evidence) {
  for (const [n, submits] of evidence.requests) {
    const made = evidence.made.get(n) ?? [];
    if (made[0]?.spawn) continue;
    if (made.length > 1) yield violation('duplicated', n, `became ${made.map(({ id }) => id).join(' and ')}`);
    else if (made.length > 0 && submits.some(({ bad }) => bad === 'used key'))
      yield violation('duplicated', n, "was accepted under another's key");
    for (const { status, at } of submits.filter((submit) => wasRefused(submit) && !submit.bad)) {
      if (status !== 409 || !made.some((operation) => mayBeGone(operation, at)))
        yield violation('lost', n, `was sound, and was refused with ${status}`);
    }
  }
  for (const [id, submits] of groupBy(evidence.all('submit'), ({ id }) => id)) {
    if (id && submits.some(({ n }) => n !== submits[0]?.n)) yield violation('lost', id, 'stands for two requests');
  }
};

export const queueDrains: Rule = function* (evidence) {
  for (const { id, state } of evidence.all('kept')) {
    if (state === 'queued' || state === 'running') yield violation('lost', id, `is still ${state}`);
  }
  for (const { id } of evidence.all('starved'))
    yield violation('lost', id, 'did not end while another key or tenant was stuck');
};

/** No failover takes this long. */
const LONGEST_OUTAGE_MS = 30_000;

export const submitsResume: Rule = function* (evidence) {
  const faults = evidence.all('fault').filter(({ target }) => /^(store$|gateway)/.test(target));
  const isAfterFault = (time: number): boolean =>
    faults.some(({ from, at, recoveryMs = 0 }) => from <= time && time <= at - recoveryMs + LONGEST_OUTAGE_MS);
  let failingSince: number | undefined;
  for (const { status, at, published } of evidence.all('submit')) {
    if (published) continue;
    if (status >= 200 && status < 300) failingSince = undefined;
    if (status > 0 && status < 500) continue;
    failingSince ??= at;
    if (at - failingSince <= LONGEST_OUTAGE_MS || isAfterFault(at)) continue;
    yield violation('lost', 'the site', `accepted no submit from ${failingSince} ms on, with no fault to explain it`);
    failingSince = Number.POSITIVE_INFINITY;
  }
};

export const removalIsRight: Rule = function* ({ operations }) {
  for (const operation of operations.values()) {
    const { id, kept, task, ends, seen } = operation;
    if (task === 'brief' && kept?.state === 'succeeded') yield violation('invented', id, 'outlived its keeping');
    const deleted = asked(operation, 'delete').find(({ status }) => status === 204);
    if (!deleted) continue;
    if (seen.some(({ state, sent }) => state !== 'gone' && sent > deleted.at))
      yield violation('invented', id, 'came back after it was deleted');
    // A later attempt can fail the operation while its handler still runs, so only a first attempt shows it was live.
    const underWay = operation.starts.length === 1 && ends.some(({ attempt, at }) => attempt === 1 && at > deleted.at);
    if (underWay && !seen.some(({ state }) => state === 'failed'))
      yield violation('lost', id, 'was deleted while live');
  }
};
