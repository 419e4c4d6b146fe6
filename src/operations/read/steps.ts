/** An operation's steps, as admins see them. */
import { setImmediate as nextTurn } from 'node:timers/promises';
import { invalid } from '../../protocol/errors.js';
import { quote } from '../../protocol/suggest.js';
import { hasEnded, iso, type Step, type StepList } from '../../protocol/wire.js';
import { History, type StepState } from '../../steps/history.js';
import { ENDED_ENTRY, type OperationRecord, type Store } from '../../store/store.js';
import { readInput } from '../../task/read-input.js';
import { readJournalPage } from '../journal.js';
import { pageSize } from './listing.js';

/** A page leaves out any value whose JSON is longer than this. */
const LONGEST_VALUE = 16_384;

export interface StepQuery {
  /** The `next` of the page before. */
  cursor?: string;
  limit?: number;
}

/** In the order in which they were first stored. Any entry can change any step, so each page reads the whole journal. */
export async function readSteps(
  store: Store,
  operation: OperationRecord,
  { cursor = '0', limit = 100 }: StepQuery,
): Promise<StepList> {
  if (!/^\d{1,15}$/.test(cursor))
    throw invalid(`${quote(cursor)} is not a cursor. Pass the "next" of the page before.`);
  const end = Number(cursor) + pageSize(limit);
  const isOver = hasEnded(operation.status);
  const steps = [...(await readHistory(store, operation)).steps.values()];
  return {
    steps: steps.slice(Number(cursor), end).map((step) => viewStep(step, isOver)),
    next: end < steps.length ? String(end) : null,
  };
}

/** `History` takes an ending for a retry by hand, so for an operation that is still failed or canceled it is not given the last. */
export async function readHistory(store: Store, operation: OperationRecord, skipped?: number): Promise<History> {
  const { id, status } = operation;
  const isUnsuccessful = status === 'failed' || status === 'canceled';
  const history = new History(true);
  let lastEnding: number | undefined;
  for (let after = 0, more = true; more; await nextTurn()) {
    const page = await readJournalPage(store, id, after);
    for (const entry of page.entries) {
      if (entry.text === ENDED_ENTRY) lastEnding = entry.position;
      if (entry.position !== skipped) history.add(entry);
      after = entry.position;
    }
    more = page.more;
  }
  return isUnsuccessful && skipped === undefined && lastEnding ? readHistory(store, operation, lastEnding) : history;
}

function viewStep(step: StepState, isOver: boolean): Step {
  const { name, kind, startedAt, until, failures, child, children, outcome } = step;
  const value = storedValue(step);
  return {
    name,
    kind,
    status: statusOf(step, isOver),
    startedAt: iso(startedAt),
    finishedAt: iso(outcome?.at),
    until: outcome && kind === 'step' ? undefined : iso(until),
    failures: failures || undefined,
    value: value !== undefined && JSON.stringify(value).length <= LONGEST_VALUE ? value : undefined,
    error: outcome ? outcome.failure?.error : step.error,
    child,
    ...(kind === 'map' && { done: children?.done, total: children?.latest.total }),
  };
}

function statusOf({ kind, outcome }: StepState, isOver: boolean): Step['status'] {
  if (!outcome) return isOver ? 'canceled' : 'waiting';
  if (outcome.failure) return 'failed';
  return kind === 'signal' && outcome.value === undefined ? 'timed_out' : 'succeeded';
}

function storedValue({ kind, outcome, children }: StepState): unknown {
  if (!outcome || outcome.failure) return undefined;
  if (kind === 'call') return children?.all()[0]?.result;
  return kind === 'signal' && outcome.value !== undefined ? readInput(outcome.value as string) : outcome.value;
}
