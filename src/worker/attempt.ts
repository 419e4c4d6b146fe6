import { type Policy, unpackPolicy } from '../lifecycle/policy.js';
import { formatDuration } from '../protocol/duration.js';
import type { StopReason } from './messages.js';
import type { Claimed, Ending } from './port.js';
import type { Runner } from './runner.js';

/** How long a handler has to stop by itself before its process is killed. */
export const STOP_MS = 1000;
/** How long that kill waits, after a timeout, for the other attempts in the process to end. */
const NEIGHBOURS_MS = 5000;
/** The most that an attempt is let off for blockages that may be its own, and for neighbours' brief turns. */
const MAX_UNCERTAIN_MS = 10_000;
/** Past its timeout by this much, it gets no new neighbours, who could put that timeout off for ever. */
const OVERTIME_MS = 10_000;

/**
 * A worker's record of one attempt whose handler has not yet stopped. It keeps the attempt's deadlines, and knows what
 * an ending really means: a handler that returns after it was told to stop may have returned half a result.
 * Times are on the clock of `performance.now()`.
 */
export class Attempt {
  /** Progress that has not yet gone to the store. */
  progress: string | undefined;
  hasFiles = false;
  renewing = false;
  /** No later than the store's latest renewal. */
  renewedAt: number;
  lockedAt: number | undefined;
  abortAcknowledged = false;
  /** Unset while it waits for a process, which uses none of its timeout. */
  startedAt: number | undefined;
  #policy: Policy | undefined;
  #stopReason: StopReason | undefined;
  #killAt = Number.POSITIVE_INFINITY;
  /** The kill cannot wait for anything: a lease or a shutdown is running out. */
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

  /** Aborts the handler's signal and, if `killInMs` is given, kills it should it still be running by then. */
  stop(reason: StopReason, killInMs: number = Number.POSITIVE_INFINITY): void {
    this.#killAt = Math.min(this.#killAt, performance.now() + killInMs);
    this.#urgent ||= reason !== 'timeout' && Number.isFinite(killInMs);
    if (this.#stopReason) return;
    this.#stopReason = reason;
    this.runner.abort(this.key, reason);
  }

  /** Leaves time for which other code blocked its event loop out of its timeout, and out of its time to stop. */
  creditDelay(ms: number, certain: boolean): void {
    if (!certain) this.#uncertainMs += ms;
    if (!certain && this.#uncertainMs > MAX_UNCERTAIN_MS) return;
    this.#creditedMs += ms;
    if (!this.#urgent) this.#killAt += ms;
  }

  /** The store will give a serial key to another worker when the lease lapses, so this handler has to be gone by then. */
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

  /** What the ending that the runner reported amounts to. */
  interpret(ending: Ending): Ending {
    if (ending.kind === 'committed') return ending;
    if (this.#forced) return this.#forced;
    if ((ending.kind === 'handed-back' || ending.kind === 'displaced') && ending.notBegun) return ending;
    // A service may have asked for a wait before the attempt was stopped, as when the body of its 429 never ends.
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

  /** At-most-once neighbours cannot run again, so they get all of their time. In a blocked process, none could end. */
  #waitsForNeighbours(now: number): boolean {
    if (this.#urgent || !this.abortAcknowledged) return false;
    const { guarantee, timeoutMs } = this.policy;
    const patienceMs = NEIGHBOURS_MS + (guarantee === 'at-most-once' ? timeoutMs : 0);
    return now < this.#killAt + patienceMs && this.runner.retireBeforeKill?.(this.key) === true;
  }

  /** A neighbour's callback on a connection that it opened counts as its code, so only running alone will tell. */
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
