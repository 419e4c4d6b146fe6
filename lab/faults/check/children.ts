/** Checks the children of calls, maps, submits and batches. */
import { isDeepStrictEqual } from 'node:util';
import type { ChildOutcome } from '../history.js';
import { type Evidence, groupBy, type OperationHistory, type Rule, violation } from './evidence.js';

function* allChildren({ operations, made }: Evidence): Iterable<[child: OperationHistory, parent?: OperationHistory]> {
  for (const child of operations.values()) if (child.spawn) yield [child, made.get(child.spawn.of)?.[0]];
}

export const childStartsOnce: Rule = function* ({ made }) {
  for (const [n, operations] of made) {
    if (operations.length > 1 && operations[0]?.spawn)
      yield violation('duplicated', n as string, `was started as ${operations.length} children`);
  }
};

export const parentGetsChildrensOutcomes: Rule = function* (evidence) {
  for (const { id, name, kind, value } of evidence.all('given')) {
    const n = evidence.operations.get(id)?.n;
    const childAt = (index: number): OperationHistory | undefined => evidence.made.get(`${n}/${name}/${index}`)?.[0];
    if (kind === 'submit' && childAt(0)?.kept?.id !== value)
      yield violation('lost', id, 'submitted a child that is not there');
    if (kind !== 'children') continue;
    const asked = (index: number): boolean => evidence.requests.has(`${n}/${name}/${index}`);
    if (asked(value.length) || !asked(value.length - 1))
      yield violation('lost', id, `was given ${value.length} outcomes, and not one for each input`);
    const wrong = value.findIndex((outcome, index) => !isOutcomeOf(outcome, childAt(index)));
    if (wrong >= 0) yield violation('invented', id, `was given an outcome that is not that of child ${wrong}`);
  }
};

function isOutcomeOf({ status, result, code }: ChildOutcome, child: OperationHistory | undefined): boolean {
  return isDeepStrictEqual([status, result, code], [child?.kept?.state, child?.kept?.result, child?.kept?.code]);
}

/** A parent that is canceled can still hear that its children were. */
export const childFailureIsReal: Rule = function* (evidence) {
  for (const { id, name, kind, value } of evidence.all('given')) {
    const { n, kept } = evidence.operations.get(id) ?? {};
    if (kind !== 'failure' || (value === 'canceled' && kept?.state === 'canceled')) continue;
    let isReal = false;
    for (let index = 0; !isReal && evidence.requests.has(`${n}/${name}/${index}`); index++) {
      const child = evidence.made.get(`${n}/${name}/${index}`)?.[0]?.kept;
      isReal = child?.state === 'failed' && child.code === value;
    }
    if (!isReal) yield violation('invented', id, `was told of a failure (${value}) that no child had`);
  }
};

/** An endless child that ends in any other way has run on, unless faults used up its retries first. */
export const childrenEndWithParent: Rule = function* (evidence) {
  for (const [{ id, spawn, kept }, parent] of allChildren(evidence)) {
    if (spawn?.endless && kept?.state !== 'canceled' && kept?.code !== 'worker_lost' && kept?.code !== 'refused')
      yield violation('invented', id, `is ${kept?.state}, and its parent is ${parent?.kept?.state}`);
  }
};

/** No outage delays a cancel this long. */
const CANCEL_MS = 30_000;

/** The step `hour` runs until it is aborted. A later start in the same process shows that no kill ended it. */
export const canceledHandlersStop: Rule = function* (evidence) {
  const byProcess = groupBy(evidence.all('start'), ({ worker, pid }) => `${worker} ${pid}`);
  const abortedAt = new Map(evidence.all('aborted').map(({ id, attempt, at }) => [`${id} ${attempt}`, at]));
  for (const { id, attempt, name, at } of evidence.all('step')) {
    const start = name === 'hour' && evidence.operations.get(id)?.starts.find((each) => each.attempt === attempt);
    if (!start) continue;
    const endedAt = abortedAt.get(`${id} ${attempt}`) ?? Number.POSITIVE_INFINITY;
    const neighbours = byProcess.get(`${start.worker} ${start.pid}`) ?? [];
    if (neighbours.some((other) => other.at > at + CANCEL_MS && other.at < Math.min(endedAt, at + 2 * CANCEL_MS)))
      yield violation('invented', id, 'ran on after its parent had ended');
  }
};

/** Only a parent that failed, was canceled or stopped waiting after a race may have canceled its child. */
export const childCancelHasCause: Rule = function* (evidence) {
  const raced = new Set(evidence.all('given').flatMap(({ id, kind }) => (kind === 'race' ? id : [])));
  for (const [{ id, kept }, parent] of allChildren(evidence)) {
    if (kept?.state === 'canceled' && parent?.kept?.state === 'succeeded' && !raced.has(parent.id))
      yield violation('invented', id, 'was canceled while its parent waited for it');
  }
};
