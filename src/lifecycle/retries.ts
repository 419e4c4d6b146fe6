/** What follows an attempt that gave no result. Pure: the store applies the decision under the fence. */
import { formatDuration } from '../protocol/duration.js';
import type { OperationError } from '../protocol/wire.js';
import type { Policy } from './policy.js';

export const MAX_BACKOFF_MS = 3_600_000;
/** The longest `Retry-After` to wait for. A longer one ends the retries, since an earlier retry would disobey it. */
export const MAX_RETRY_AFTER_MS = 86_400_000;

/**
 * Why an attempt gave no result.
 *
 * `notBegun`: the attempt is known to have done nothing at all, so even an at-most-once one may be repeated.
 * `retryAfterMs`: a service that it called has asked for a wait of this long.
 */
export type AttemptFailure =
  /** The handler threw, or its input or output was refused. */
  | { kind: 'error'; error: OperationError; permanent: boolean; notBegun?: boolean; retryAfterMs?: number }
  | { kind: 'timeout'; retryAfterMs?: number }
  /** The attempt had a process to itself, and that process died. */
  | { kind: 'crashed'; detail: string }
  /**
   * A shared process died or was killed, so the fault may be another attempt's. `busyProcessKilled`: the process was
   * running many attempts, and got a SIGKILL that the worker did not send.
   */
  | { kind: 'displaced'; detail: string; busyProcessKilled?: boolean; notBegun?: boolean }
  /** Its worker gave it up: at a shutdown, because the lease could not be renewed, or for lack of a process. */
  | { kind: 'handed-back'; detail: string; notBegun?: boolean; delayMs?: number; retryAfterMs?: number }
  /** Its worker stopped renewing the lease. */
  | { kind: 'lapsed' }
  /** A provisional lease lapsed, so the claim's answer was probably lost. No at-most-once work starts under one. */
  | { kind: 'unconfirmed' };

type Decision =
  | { kind: 'fail'; error: OperationError }
  | { kind: 'retry'; error: OperationError; delayMs: number; charged: boolean; alone: boolean };

export interface History {
  /** Counts every start, this one included. */
  attempt: number;
  /** Charged attempts before this one. */
  failures: number;
  /** The uncharged attempts up to its last wait, which include the waits themselves. */
  uncharged?: number;
}

export function afterFailure(
  policy: Policy,
  history: History,
  failure: AttemptFailure,
  random: () => number = Math.random,
): Decision {
  const decision = byPolicy(policy, history, failure, random);
  const askedMs = 'retryAfterMs' in failure ? failure.retryAfterMs : undefined;
  if (decision.kind === 'fail' || !askedMs) return decision;
  if (askedMs > MAX_RETRY_AFTER_MS) {
    const cause = `Its Retry-After was over ${formatDuration(MAX_RETRY_AFTER_MS)}, so it is not called again.`;
    return { kind: 'fail', error: { ...decision.error, message: `${decision.error.message} ${cause}` } };
  }
  // Up to a tenth more, so that attempts that were told the same time do not all retry at once.
  return { ...decision, delayMs: Math.max(decision.delayMs, Math.ceil(askedMs * (1 + random() / 10))) };
}

function byPolicy(policy: Policy, history: History, failure: AttemptFailure, random: () => number): Decision {
  const { failures } = history;
  const error = errorOf(failure, policy);
  if (failure.kind === 'unconfirmed') return { kind: 'retry', error, delayMs: 0, charged: false, alone: false };
  const mayNotRepeat = policy.guarantee === 'at-most-once' && !isNotBegun(failure);
  if (mayNotRepeat || (failure.kind === 'error' && failure.permanent)) return { kind: 'fail', error };
  if (failure.kind === 'handed-back')
    return { kind: 'retry', error, delayMs: failure.delayMs ?? 0, charged: false, alone: false };
  if (failure.kind === 'displaced') {
    // A handler seldom causes a SIGKILL, and starting a process for each of many attempts takes seconds. So they share
    // a process once more. An operation that has had an uncharged retry since it last waited runs alone.
    const alone = !failure.busyProcessKilled || hasHadFreeRetry(history);
    return { kind: 'retry', error, delayMs: 0, charged: false, alone };
  }
  if (failures >= policy.retries) return { kind: 'fail', error };
  // A backoff gives a struggling dependency time. A lost worker needs only another worker.
  const delayMs = error.code === 'worker_lost' ? 0 : backoff(policy.backoffMs, failures, random());
  return { kind: 'retry', error, delayMs, charged: true, alone: false };
}

/** How long a step that has thrown waits for its next try. Undefined if it gets none. `failures` counts its earlier ones. */
export function stepRetryDelay(
  { retries, backoffMs, guarantee }: Policy,
  failures: number,
  { permanent, retryAfterMs = 0 }: AttemptFailure & { kind: 'error' },
  jitter: number,
): number | undefined {
  if (permanent || failures >= retries || guarantee === 'at-most-once' || retryAfterMs > MAX_RETRY_AFTER_MS)
    return undefined;
  return Math.max(retryAfterMs, backoff(backoffMs, failures, jitter));
}

/** Since it last waited. */
export function hasHadFreeRetry({ attempt, failures, uncharged = 0 }: History): boolean {
  return attempt !== failures + uncharged + 1;
}

function isNotBegun(failure: AttemptFailure): boolean {
  return 'notBegun' in failure && failure.notBegun === true;
}

/** Doubles with each failure, and adds up to a quarter, so that attempts that failed together do not retry together. */
export function backoff(firstMs: number, failures: number, jitter: number): number {
  return Math.min(MAX_BACKOFF_MS, Math.round(firstMs * 2 ** Math.min(failures, 32) * (1 + jitter / 4)));
}

function errorOf(failure: AttemptFailure, { timeoutMs }: Policy): OperationError {
  const code = 'worker_lost';
  if ('detail' in failure && isNotBegun(failure))
    return { code, message: 'The worker gave back the attempt before it began.', detail: failure.detail };
  switch (failure.kind) {
    case 'error':
      return failure.error;
    case 'timeout':
      return { code: 'timeout', message: `The attempt ran past its timeout of ${formatDuration(timeoutMs)}.` };
    case 'crashed':
      return { code, message: 'The attempt had a process to itself, and that process died.', detail: failure.detail };
    case 'displaced':
      return { code, message: 'The shared process that ran the attempt ended.', detail: failure.detail };
    case 'handed-back':
      return { code, message: 'The worker had to stop the attempt.', detail: failure.detail };
    case 'lapsed':
      return { code, message: 'The worker that ran the attempt fell silent, and its lease lapsed.' };
    case 'unconfirmed':
      return { code, message: 'The worker never confirmed that it had received the attempt.' };
  }
}
