/** What `Store.write` takes and returns. */
import type { Wait } from '../protocol/wire.js';
import type { Gate } from './gates.js';
import type { Append, Appended } from './journal.js';
import type { Failure } from './records.js';
import type { Acceptance, Submission } from './submissions.js';

export interface Write {
  accept?: Submission[];
  append?: Append[];
  renew?: Renewal[];
  settle?: Settlement[];
  fetched?: Fetch[];
  claim?: Claim;
}

/**
 * A caller has been sent a succeeded operation's result. Once there has been a fetch for each submit, the operation is
 * kept for no more than `keepForMs` from now.
 */
export interface Fetch {
  id: string;
  keepForMs: number;
}

/** `accepted`, `appended`, `renewed` and `settled` each answer the requests of that verb, in the same order. */
export interface Written {
  accepted: Acceptance[];
  /** Unset if there were no appends. */
  appended?: Appended[];
  renewed: Renewed[];
  settled: Settled[];
  claimed: Claimed[];
  /** Set when a rate limit left work unclaimed: how soon it allows another start. 0 if the claim hit its size limit. */
  claimAgainInMs?: number;
  /** True if the write accepted a follow-up. */
  followedUp?: boolean;
  /** True if the write closed a group that has pending children, so that a sweep has work to do. */
  closedGroups?: boolean;
  /** Set if the write left a sweep something to do at a gate: how soon. The claim spent a place, or a release was cut short. */
  gateDueInMs?: number;
  /** The operations that the claim failed for not having started in time, if there were any. */
  expired?: Expiry[];
}

export interface Expiry {
  task: string;
  /** Since it came due. */
  waitedMs: number;
}

export interface Lease {
  id: string;
  /** The attempt's fencing token: letters, digits and dashes. It never repeats under one id, even in a copied store. */
  fence: string;
}

export interface Renewal extends Lease {
  leaseMs: number;
  /** Replaces the attempt's progress. */
  progress?: string;
}

/**
 * A lease holds until it is settled, even after it has run out. `canceled` means that the operation was canceled, and
 * perhaps retried or removed since. Its lease is still renewed, and keeps its serial key and place under `maxRunning`.
 */
export type Renewed = 'held' | 'canceled' | 'lost';

export interface Success {
  kind: 'succeed';
  result: string;
  /** The attempt's files, if it made any. */
  files?: string;
}

/**
 * Gives up the lease until there is news in the journal, or until `wakeAt`. If either has come already, it wakes at
 * once. Meanwhile the operation's status is `running`, and it keeps its place in its stream. It counts towards neither
 * `maxQueued` nor `maxRunning`. It wakes with the status `queued`, and with `alone` cleared.
 */
export interface Suspension {
  kind: 'suspend';
  waitsFor: Wait;
  /**
   * News after this position wakes the operation, in its old place in the queue, as `wakeAt` does. If unset, only
   * `wakeAt` wakes it, and it goes to the back of the queue.
   */
  seen?: number;
  /** On the store's clock. */
  wakeAt?: number;
  /** The operation's progress until it wakes. */
  progress?: string;
  /** If set, the attempt is listed in `attempts` with this as its error, or with none for the text `null`. */
  error?: string;
}

/**
 * For an attempt that never began. The operation goes back to its place in the queue, and the attempt is neither counted
 * nor listed. A start that a rate limit counted stays counted. The two fields are those of its `Claimed`.
 */
export interface Release extends Pick<Claimed, 'waitedMs' | 'expiresAt'> {
  kind: 'release';
}

export type Verdict =
  | Success
  | Release
  | Suspension
  | { kind: 'fail'; failure: Failure }
  /** Requeues the operation in its old place. `charged` adds to `failures`. `alone` sets `Claimed.alone`. */
  | { kind: 'retry'; failure: Failure; delayMs: number; charged: boolean; alone?: boolean };

export interface Settlement extends Lease {
  verdict: Verdict;
  /** For a sweeper: the settlement is `lost` if the lease has not run out, as when it was renewed meanwhile. */
  ifLapsed?: boolean;
  /** For a sweeper too: the settlement is `lost` if the lease is no longer provisional. */
  ifProvisional?: boolean;
  /** The attempt has begun a file. See `ABANDONED_FILES_RECORDS`. */
  hasFiles?: boolean;
}

/** With `canceled`, the store ends the lease and ignores the verdict. With `lost`, it changes nothing. */
export type Settled = 'applied' | 'canceled' | 'lost';

/**
 * Tasks take turns, and so do the tenants within a task, both within a claim and from one claim to the next.
 * A tenant's operations of one task go by priority, then in the order in which they could first be claimed.
 */
export interface Claim {
  worker: string;
  leaseMs: number;
  /** The answer may never reach the worker, or the worker may not start it all at once. Each lease is *provisional* until it is first renewed. */
  provisional?: boolean;
  limit: number;
  tasks: ClaimableTask[];
}

export interface ClaimableTask {
  name: string;
  /** The most operations of this task that this claim may take. */
  limit?: number;
  /** The most leases on the task, across all workers. */
  maxRunning?: number;
  /** The most starts in any window of `perMs`, across all workers. */
  rateLimit?: { max: number; perMs: number };
}

export interface Claimed extends Lease {
  tenant: string;
  task: string;
  input: string;
  policy: string;
  /** Counts every start, this one included. */
  attempt: number;
  /** Charged attempts since the operation was accepted or last reopened, or an append reset them. */
  failures: number;
  /** `attempt - failures` as of its last suspension. Unset if it has had none. */
  uncharged?: number;
  /** Unset if it has no journal, so that a plain operation reads none. */
  hasJournal?: true;
  /** Unset if nothing has been appended to its side journal `output`. */
  hasOutput?: true;
  /** As they were submitted. Unset if it has none. */
  gates?: Gate[];
  /** See `Children.lineage`. */
  lineage?: string;
  /** An earlier attempt was in a shared process that died, so this one needs a process to itself. */
  alone: boolean;
  serial: boolean;
  /** When it had to start by. Only a provisional claim tells this. */
  expiresAt?: number;
  /** The time since it came due, which was at its acceptance or reopening, or at the end of its delay, hold or wait. */
  waitedMs: number;
}
