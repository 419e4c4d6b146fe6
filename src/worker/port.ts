import type { AttemptFailure } from '../lifecycle/retries.js';
import type { Claimant } from '../store/group-commit.js';
import type { Claimed, Renewal, Renewed, Settled, Success } from '../store/store.js';

export { PATIENCE_MS } from '../store/limits.js';
export type { Claim, ClaimableTask, Written } from '../store/store.js';
export type { Claimant, Claimed, Settled, Success };

/** How an attempt ended. `committed`: `ctx.transaction` has already settled the lease. */
export type Ending = Success | { kind: 'committed' } | AttemptFailure;

/** Either may be lost: the worker also polls for work, and a renewal also reports a cancel. */
export interface WorkerHints {
  on(hint: 'work', listener: () => void): void;
  on(hint: 'canceled', listener: (id: string) => void): void;
}

/**
 * The worker's only interface to the rest of Raincheck. It carries plain data, and the retry rules are on the other
 * side of it. While the store is unreachable, `renew` and `settle` reject with a `RaincheckError`.
 */
export interface WorkerPort {
  /** Names the folder that attempts' files go under. It can change, so read it after each claim. */
  readonly storeId: string;
  readonly hints: WorkerHints;
  /**
   * Makes a claim soon. After the first call, the port also adds the claimant's demand to each later write, so that one
   * round trip can settle an attempt and claim the next.
   */
  claim(claimant: Claimant): void;
  renew(renewal: Renewal): Promise<Renewed>;
  settle(attempt: Claimed, ending: Ending, hasFiles: boolean): Promise<Settled>;
  /** Keeps the files of an attempt whose success is stored, or removes those of any other. It never rejects. */
  finishFiles(attempt: Claimed, succeeded: boolean): Promise<void>;
  /** Resolves once any claim that is in flight has been answered. */
  flushed(): Promise<void>;
}
