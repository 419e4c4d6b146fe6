import { type Policy, unpackPolicy } from '../lifecycle/policy.js';
import { formatDuration } from '../protocol/duration.js';
import { handlerInput } from '../task/upstream/input.js';
import type { AttemptJournals } from './attempt-journals.js';
import type { Job, StopReason } from './messages.js';
import type { Claimed, Ending } from './port.js';
import type { Runner } from './runner.js';

/** How long a handler has to stop by itself before its process is killed. */
export const STOP_MS = 1000;
/** After a timeout, how long the kill waits for the attempt's neighbours (the others in its process) to end. */
const NEIGHBOURS_MS = 5000;
/** The most time credited for blockages that may be the attempt's own, and for neighbours' short turns. */
const MAX_UNCERTAIN_MS = 10_000;
/** This long past a timeout, the process takes no new work, which could otherwise delay the timeout for ever. */
const OVERTIME_MS = 10_000;

/**
 * A worker's record of one running attempt. It enforces the attempt's deadlines, and interprets its ending: a handler
 * that returns after it was told to stop may have returned a partial result. Times are from `performance.now()`.
 */
export class Attempt {
  /** Progress that has not yet gone to the store. */
  progress: string | undefined;
  hasFiles = false;
  /** Unset until the handler uses a journal. */
  journals: AttemptJournals | undefined;
  renewing = false;
  /** When the last successful renewal was sent, which is no later than when the store applied it. */
  renewedAt: number;
  lockedAt: number | undefined;
  abortAcknowledged = false;
  /** Unset while the attempt waits for a process. That wait does not count towards its timeout. */
  startedAt: number | undefined;
  #policy: Policy | undefined;
  #stopReason: StopReason | undefined;
  #killAt = Number.POSITIVE_INFINITY;
  /** The kill must not be delayed, because a lease or a shutdown's grace period is running out. */
  #urgent = false;
  #creditedMs = 0;
  #uncertainMs = 0;
  #killedAlone = false;
  #forced: Ending | undefined;

  constructor(
    readonly key: number,
    readonly claimed: Claimed,
    claimedAt: number,
    private readonly leaseMs: number,
    private readonly runner: Runner,
  ) {
    this.renewedAt = claimedAt;
  }

  get policy(): Policy {
    this.#policy ??= unpackPolicy(this.claimed.policy);
    return this.#policy;
  }

  toJob(storeId: string): Job {
    const { key, claimed } = this;
    const { id, fence, tenant, task, attempt, policy, hasJournal, hasOutput, lineage } = claimed;
    const { traceparent, guarantee } = this.policy;
    const job: Job = { key, id, fence, tenant, task, input: handlerInput(claimed), attempt, policy, storeId };
    if (hasJournal) job.hasJournal = hasJournal;
    if (hasOutput) job.hasOutput = hasOutput;
    if (lineage !== undefined) job.lineage = lineage;
    if (traceparent !== undefined) job.traceparent = traceparent;
    if (guarantee === 'at-most-once') job.atMostOnce = true;
    return job;
  }

  /** Aborts the handler's signal. With `killInMs`, also kills the handler if it is still running by then. */
  stop(reason: StopReason, killInMs: number = Number.POSITIVE_INFINITY): void {
    this.#killAt = Math.min(this.#killAt, performance.now() + killInMs);
    this.#urgent ||= reason !== 'timeout' && Number.isFinite(killInMs);
    if (this.#stopReason) return;
    this.#stopReason = reason;
    this.runner.abort(this.key, reason);
  }

  /** Extends the timeout, and the time allowed to stop, by `ms` for which other code blocked the event loop. */
  creditDelay(ms: number, certain: boolean): void {
    if (!certain) this.#uncertainMs += ms;
    if (!certain && this.#uncertainMs > MAX_UNCERTAIN_MS) return;
    this.#creditedMs += ms;
    if (!this.#urgent) this.#killAt += ms;
  }

  /** When the lease lapses the store gives the serial key to another worker, so the handler must stop first. */
  isLosingKey(now: number): boolean {
    return this.claimed.serial && now - this.renewedAt >= this.leaseMs * 0.75;
  }

  /** Enforces whichever deadlines have passed. */
  enforce(now: number): void {
    const overtimeMs = now - (this.startedAt ?? now) - this.policy.timeoutMs;
    if (overtimeMs >= this.#creditedMs) this.stop('timeout', STOP_MS);
    if (overtimeMs >= OVERTIME_MS) this.runner.retire?.(this.key);
    if (this.isLosingKey(now)) this.stop('lease_lost', this.leaseMs * 0.15);
    if (this.lockedAt !== undefined && now - this.lockedAt >= this.leaseMs / 3) this.#killForLock();
    else if (now >= this.#killAt && !this.#waitsForNeighbours(now)) this.#killForStop();
  }

  /** The ending to store, given the runner's report and the reason, if any, that the attempt was stopped. */
  interpret(ending: Ending): Ending {
    if (ending.kind === 'committed') return ending;
    if (this.#forced) return this.#forced;
    if ((ending.kind === 'handed-back' || ending.kind === 'displaced') && ending.notBegun) return ending;
    // Keep a Retry-After that arrived before the attempt was stopped, as when the body of a 429 never ends.
    const wait = ending.kind === 'error' && ending.retryAfterMs ? { retryAfterMs: ending.retryAfterMs } : undefined;
    switch (this.#stopReason) {
      case undefined:
      case 'canceled':
        return ending;
      case 'timeout':
        return ending.kind === 'displaced' && this.#mayBeBystander() ? ending : { kind: 'timeout', ...wait };
      case 'lease_lost':
        return { kind: 'handed-back', detail: 'Its lease could not be renewed.', ...wait };
      case 'shutdown':
        return { kind: 'handed-back', detail: "It was still running at the end of a shutdown's grace.", ...wait };
    }
  }

  /** At-most-once neighbours cannot rerun, so they get their full timeout. A blocked process is not waited for. */
  #waitsForNeighbours(now: number): boolean {
    if (this.#urgent || !this.abortAcknowledged) return false;
    const { guarantee, timeoutMs } = this.policy;
    const patienceMs = NEIGHBOURS_MS + (guarantee === 'at-most-once' ? timeoutMs : 0);
    return now < this.#killAt + patienceMs && this.runner.retireBeforeKill?.(this.key) === true;
  }

  /** A neighbour's callback on a connection that this attempt opened looks like its code. Only a run alone can tell. */
  #mayBeBystander(): boolean {
    return !this.abortAcknowledged && !this.#killedAlone && this.policy.guarantee !== 'at-most-once';
  }

  #killForStop(): void {
    this.#killAt = Number.POSITIVE_INFINITY;
    const detail = `It was killed, because operation ${this.claimed.id} did not stop when told to (${this.#stopReason}).`;
    this.#killedAlone = !this.runner.kill(this.key, detail);
  }

  #killForLock(): void {
    this.lockedAt = undefined;
    const limit = formatDuration(Math.round(this.leaseMs / 3));
    const message = `ctx.transaction ran past ${limit}, a third of the lease, and was rolled back. Do slow work before it.`;
    this.#forced ??= { kind: 'error', permanent: false, error: { code: 'timeout', message } };
    this.runner.kill(this.key, `It was killed, because operation ${this.claimed.id} held the store locked.`);
  }
}
