/** What `Store.write` takes and returns. */
import type { FollowUp } from './follow-ups.js';
import type { Failure, OperationRecord, Terms } from './records.js';

export interface Write {
  accept?: Submission[];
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

/** `accepted`, `renewed` and `settled` each have one entry for each request of that verb, in the same order. */
export interface Written {
  accepted: Acceptance[];
  renewed: Renewed[];
  settled: Settled[];
  claimed: Claimed[];
  /** Set when a rate limit left work unclaimed: how soon it allows another start. 0 if the claim hit its size limit. */
  claimAgainInMs?: number;
  /** True if the write accepted a follow-up. */
  followedUp?: boolean;
}

/**
 * A submission finds its operation by `key`, then by `sender`, then by `id`, and creates one if it finds none.
 * If its key or its number is new, the store binds that to the operation. A refusal changes nothing.
 */
export interface Submission {
  id: string;
  tenant: string;
  task: string;
  input: string;
  terms: Terms;
  priority: number;
  delayMs?: number;
  /**
   * Set when `id` is derived from an identity, so that the operation may exist. `share` leaves it as it is. `reopen`
   * retries a failed or canceled one with this submission's input, terms, priority, delay and order. If the order names
   * another stream, or none, the old stream keeps the old outcome, and the operation's follow-ups with a `line` go.
   */
  ifExists?: 'share' | 'reopen';
  /**
   * An operation that is found by `id` then waits for one more `Fetch`, and gets its full retention back. A repeat by
   * key or number comes from the same caller, and is not counted.
   */
  awaitsFetch?: boolean;
  /** An idempotency key, of this tenant and task. */
  key?: string;
  /** Puts one sender's submissions in the order of their numbers. A gap holds later ones for `gapTimeoutMs`. */
  sender?: { name: string; number: number; gapTimeoutMs: number };
  /** Comes with a key or a sender. A repeat whose fingerprint differs is refused. */
  fingerprint?: string;
  order?: Order;
  /** Refuses to create or reopen while the tenant has this many operations of the task with the status `queued`. */
  maxQueued?: number;
  followUps?: FollowUp[];
}

export interface Order {
  /** Names the stream and its key together, within the tenant. */
  stream: string;
  /** Starts only once every earlier position has ended and its handler has stopped. */
  serial: boolean;
  /** A failure keeps its position open until it is retried or removed. */
  block: boolean;
}

/** `unavailable`: the store is out of memory. It refuses only new work, so that the rest of the write goes on. */
export type Refusal = 'idempotency_mismatch' | 'already_processed' | 'queue_full' | 'unavailable';

/** `operation` is as it stood at the accept, before the write's claim. */
export type Acceptance =
  | { kind: 'created' | 'reopened' | 'existing'; operation: OperationRecord }
  | { kind: 'refused'; reason: Refusal; by: 'key' | 'sender' | 'limit' | 'followUps' };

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

export type Verdict =
  | Success
  | { kind: 'fail'; failure: Failure }
  /** Requeues the operation in its old place. `charged` adds to `failures`. `alone` sets `Claimed.alone` for good. */
  | { kind: 'retry'; failure: Failure; delayMs: number; charged: boolean; alone?: boolean };

export interface Settlement extends Lease {
  verdict: Verdict;
  /** For a sweeper: the settlement is `lost` if the lease has not run out, as when it was renewed meanwhile. */
  ifLapsed?: boolean;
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
  /** Charged attempts since the operation was accepted or last reopened. */
  failures: number;
  /** An earlier attempt was in a shared process that died, so this one needs a process to itself. */
  alone: boolean;
  serial: boolean;
  /** The time since it came due, which was at its acceptance or reopening, or at the end of its delay or backoff. */
  waitedMs: number;
}
