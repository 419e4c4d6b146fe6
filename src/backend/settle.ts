import type { Policy } from '../lifecycle/policy.js';
import { type AttemptFailure, afterFailure, type History } from '../lifecycle/retries.js';
import type { Suspended } from '../steps/host.js';
import { toFailure } from '../store/failures.js';
import type { Lease, Settled, Verdict } from '../store/store.js';
import type { Backend } from './backend.js';

/** An attempt that has ended, as its worker or a sweeper knows it. */
interface EndedAttempt extends Lease, History {
  task: string;
  /** For the log. A sweeper does not know it. */
  tenant?: string;
  hasFiles?: boolean;
}

/** Decides between a retry and a failure, stores that under the fence, logs it, and wakes any waiters. */
export async function settleFailure(
  backend: Backend,
  attempt: EndedAttempt,
  policy: Policy,
  failure: AttemptFailure,
): Promise<Settled> {
  const { id, fence, task, hasFiles } = attempt;
  const { error, ...decision } = afterFailure(policy, attempt, failure);
  const verdict: Verdict = { ...decision, failure: toFailure(error) };
  const ifProvisional = failure.kind === 'unconfirmed' || undefined;
  const ifLapsed = ifProvisional ?? failure.kind === 'lapsed';
  const settled = await backend.commits.settle({ id, fence, verdict, hasFiles, ifLapsed, ifProvisional });
  if (settled !== 'applied') return settled;

  const fields = { task, id, tenant: attempt.tenant, code: error.code, detail: error.detail };
  if (decision.kind === 'fail') {
    backend.log.warn(fields, `An operation failed. ${error.message}`);
    backend.metrics.ended(task, 'failed');
    backend.events.emit('ended', id);
  } else {
    backend.metrics.retried(task);
    if (decision.charged) {
      backend.log.warn({ ...fields, retryInMs: decision.delayMs }, `An attempt failed. ${error.message}`);
      backend.events.emit('retrying', attempt, error, decision.delayMs);
    }
    if (decision.delayMs > 0) backend.events.emit('due', decision.delayMs);
  }
  return settled;
}

/** Past this attempt, one that only ends in a wait is not listed, so that a task which polls for months stays small. */
const LISTED_WAITS = 1000;
const PUT_OFF = toFailure({ code: 'handler_error', message: 'The attempt asked to run again later.' });

export async function settleSuspension(
  { commits, events, metrics, oldWorkers }: Backend,
  { id, task, fence, attempt, hasFiles }: EndedAttempt,
  { inMs, ...suspension }: Suspended,
): Promise<Settled> {
  const error = suspension.error ?? (attempt <= LISTED_WAITS ? 'null' : undefined);
  // Webhooks and `http()` wait like this by themselves, and a stored suspension would shut old processes out.
  const asRetry = oldWorkers.areRunning && suspension.seen === undefined && suspension.error === undefined;
  const verdict: Verdict = asRetry
    ? { kind: 'retry', failure: PUT_OFF, delayMs: Math.max(0, inMs ?? 0), charged: false }
    : { ...suspension, error };
  const settled = await commits.settle({ id, fence, verdict, hasFiles });
  if (suspension.error !== undefined && settled === 'applied') {
    metrics.retried(task);
    events.emit('retrying', { id, task, attempt }, JSON.parse(suspension.error), inMs ?? 0);
  }
  if (inMs !== undefined && inMs > 0) events.emit('due', inMs);
  return settled;
}
