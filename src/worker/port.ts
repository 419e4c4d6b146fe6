import type { AttemptFailure } from '../lifecycle/retries.js';
import type { JournalAnswer, JournalRequest, Suspended } from '../steps/host.js';
import type {
  Claimed,
  Lease,
  Release,
  Renewal,
  Renewed,
  Settled,
  Claim as StoreClaim,
  Success,
  Written,
} from '../store/store.js';

export { PATIENCE_MS } from '../store/limits.js';
export type { ClaimableTask, Transacted } from '../store/store.js';
export type { Claimed, Release, Renewal, Renewed, Settled, Success };

export interface Claim extends StoreClaim {
  /** It only checks whether some tasks have work, and other work is waiting, so it must not wait for any. */
  isCheck?: true;
}

export interface ClaimAnswer extends Pick<Written, 'claimed' | 'claimAgainInMs'> {
  /** The tasks of any submits that went in the same write. No hint comes for those. */
  acceptedTasks: string[];
  /** Set if the leases are provisional whatever the claim asked for. */
  provisional?: true;
  /** How long after it was sent the claim waited for work. */
  heldMs?: number;
}

/** The worker's side of a claim. It stays in the worker's process: only the `Claim` and its answer travel. */
export interface Claimant {
  /** What it would claim now, if anything. */
  demand(): Claim | undefined;
  /** `sentAt` is on the clock of `performance.now()`, and no later than the leases began. */
  receive(claim: Claim, answer: ClaimAnswer, sentAt: number): void;
}

/** What a settlement needs of the claim. */
export type LeasedAttempt = Pick<
  Claimed,
  'id' | 'fence' | 'tenant' | 'task' | 'policy' | 'attempt' | 'failures' | 'uncharged' | 'gates'
>;

/** `ctx.transaction` has already settled the lease, with this result. */
interface Committed {
  kind: 'committed';
  result: string;
}

/** How an attempt ended. */
export type Ending = Success | Committed | Suspended | AttemptFailure;

/** Either may be lost: the worker also polls for work, and a renewal also reports a cancel. */
export interface WorkerHints {
  on(hint: 'work', listener: () => void): void;
  on(hint: 'canceled', listener: (id: string) => void): void;
}

/**
 * The worker's only interface to the rest of Raincheck. Its requests and answers are plain data, and the retry rules
 * are on the other side of it. While the store is unreachable, `renew`, `journal` and `settle` reject
 * with a `RaincheckError`.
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
  /** An append to `logs` is applied before any later settlement of its attempt, so the worker does not wait for it. */
  journal(attempt: LeasedAttempt, request: JournalRequest): Promise<JournalAnswer>;
  settle(attempt: LeasedAttempt, ending: Ending | Release, hasFiles: boolean, ranMs?: number): Promise<Settled>;
  /** Keeps the files of an attempt whose success is stored, or removes those of any other. It never rejects. */
  finishFiles(attempt: Lease, succeeded: boolean): Promise<void>;
  /** Resolves once any claim that is in flight has been answered. */
  flushed(): Promise<void>;
}
