/** Checks that the number of attempts is bounded, and that a superseded attempt has no visible effect. */
import { isAtMostOnce, RETRIES } from '../settings.js';
import { groupBy, type Rule, reopeners, violation } from './evidence.js';

/** Each step, wait and child gives a handler its retries afresh. */
export const attemptsAreBounded: Rule = function* (evidence) {
  const calls = groupBy([...evidence.all('given'), ...evidence.all('step')], ({ id }) => id);
  const spawns = groupBy(evidence.all('spawn'), ({ of }) => of);
  for (const operation of evidence.operations.values()) {
    const { id, n = 0, task, starts, kept } = operation;
    const lives = 1 + reopeners(operation).length;
    const stages = lives + new Set(calls.get(id)?.map(({ name }) => name)).size + (spawns.get(n)?.[0]?.count ?? 0);
    const most = (isAtMostOnce(task) ? lives : stages * (RETRIES + 3)) + (kept?.handedBack ?? 0);
    // A remote claim that was never started is requeued, so it counts as an attempt only in the store.
    const count = Math.max(starts.length, task?.endsWith('-once') ? 0 : (kept?.attempt ?? 0));
    if (count > most) yield violation('duplicated', id, `had ${count} attempts, and ${most} were allowed`);
    else if (isAtMostOnce(task) && starts.length > lives)
      yield violation('duplicated', id, `started ${starts.length} times, and ${lives} were allowed`);
    if (new Set(starts.map(({ attempt }) => attempt)).size < starts.length)
      yield violation('duplicated', id, 'started twice as one attempt');
  }
};

export const supersededIsUnseen: Rule = function* ({ operations }) {
  for (const { id, seen, starts } of operations.values()) {
    const latest = Math.max(...[...starts, ...seen].map(({ attempt }) => attempt ?? 0));
    const stale = seen.find(({ result }) => result && result.attempt < latest)?.result;
    if (stale) yield violation('duplicated', id, `has the result of attempt ${stale.attempt}, and had ${latest}`);
    const shown = seen.find(({ progressOf, attempt }) => progressOf !== undefined && progressOf !== attempt);
    if (shown)
      yield violation('invented', id, `showed the progress of attempt ${shown.progressOf} in attempt ${shown.attempt}`);
  }
};

export const transactionCommitsOnce: Rule = function* (evidence) {
  const rows = groupBy(
    evidence.all('row').filter(({ id }) => !id.includes('/')),
    ({ id }) => id,
  );
  for (const [id, [row, ...more]] of rows) {
    if (more.length > 0) yield violation('duplicated', id, `committed ${1 + more.length} transactions`);
    else if (row?.attempt !== evidence.operations.get(id)?.kept?.result?.attempt)
      yield violation('invented', id, 'committed a transaction without its result');
  }
  for (const { id, result } of evidence.all('kept')) {
    if (result?.transacts && !rows.has(id)) yield violation('lost', id, 'has a result without its transaction');
  }
};
