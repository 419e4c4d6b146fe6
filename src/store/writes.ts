/** What `Store.write` takes and answers. */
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

/** Each list answers the request's list of the same verb, item for item. */
export interface Written {
  accepted: Acceptance[];
  renewed: Renewed[];
  settled: Settled[];
  claimed: Claimed[];
  /** Set when a rate limit left work unclaimed: how soon it allows another start. 0 if the claim grew too large. */
  claimAgainInMs?: number;
  /** True if the write accepted a follow-up. */
  followedUp?: boolean;
}

/**
 * A submission finds its operation by `key`, then by `sender`, then by `id`, and creates one if none answers.
 * Whichever of its key and number is new is then bound to that operation. A refusal changes nothing.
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
   * Set when `id` is derived, and so may exist. `reopen` retries a failed or canceled one with this submission's input,
   * terms, priority, delay and order. If that names another stream, or none, the operation leaves its outcome behind in
   * the old one, whose line of follow-ups it leaves too.
   */
  ifExists?: 'share' | 'reopen';
  /**
   * If it finds its operation by `id`, that waits for one more `Fetch`, and gets back the time that earlier ones cut from
   * its keeping. A repeat by key or number is the same caller, and is not counted.
   */
  awaitsFetch?: boolean;
  /** An idempotency key, of this tenant and task. */
  key?: string;
  sender?: { name: string; number: number; gapTimeoutMs: number };
  /** Comes with a key or a sender. A repeat whose fingerprint differs is refused. */
  fingerprint?: string;
  order?: Order;
  /** Refuses to create or reopen while the tenant has this many of the task with the status `queued`. */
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

/** `unavailable`: the store is out of memory. It refuses new work alone, so that the rest of the write goes on. */
export type Refusal = 'idempotency_mismatch' | 'already_processed' | 'queue_full' | 'unavailable';

/** `operation` is as it stood at the accept, before the write's claim. */
export type Acceptance =
  | { kind: 'created' | 'reopened' | 'existing'; operation: OperationRecord }
  | { kind: 'refused'; reason: Refusal; by: 'key' | 'sender' | 'limit' | 'followUps' };

export interface Lease {
  id: string;
  /** Of letters, digits and dashes. No two attempts under one id share one, even in a copy of the store. */
  fence: string;
}

export interface Renewal extends Lease {
  leaseMs: number;
  /** Replaces the attempt's progress. */
  progress?: string;
}

/**
 * A lease holds until it is settled, even past its time. `canceled`: the operation was canceled (and perhaps retried
 * or removed since), but the lease is renewed, so that it keeps its serial key and its place under `maxRunning`.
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
  /** Queues it again in the place that it had. `charged` adds to `failures`; `alone` sets `Claimed.alone` for good. */
  | { kind: 'retry'; failure: Failure; delayMs: number; charged: boolean; alone?: boolean };

export interface Settlement extends Lease {
  verdict: Verdict;
  /** A sweeper's settlement: it is `lost` unless the lease is still past its time. */
  ifLapsed?: boolean;
  /** The attempt has begun a file. See `ABANDONED_FILES_RECORDS`. */
  hasFiles?: boolean;
}

/** `canceled` gives up the lease and drops the verdict; `lost` changes nothing. */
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
  /** The most of this task for this claim. */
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
  /** It shared a process with a crash, and must now have one to itself. */
  alone: boolean;
  serial: boolean;
  /** How long before this claim it came due: at its acceptance or reopening, or the end of its delay or backoff. */
  waitedMs: number;
}
