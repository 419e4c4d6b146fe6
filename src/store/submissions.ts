/** What a store accepts, and its answer. */
import type { FollowUp } from './follow-ups.js';
import type { Gate } from './gates.js';
import type { OperationRecord, Terms } from './records.js';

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
   * Set when the operation may exist, as when `id` is derived from an identity. `share` leaves it as it is. `reopen`
   * retries a failed or canceled one with this submission's input, terms, priority, delay and order. If the order names
   * another stream, or none, the old stream keeps the old outcome, and the operation's follow-ups with a `line` go.
   * If the input is different, the journal is forgotten. `retry` reopens it as the action `retry` does, with these terms.
   */
  ifExists?: 'share' | 'reopen' | 'retry';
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
  /** At most `MAX_GATES`. They replace those of an operation that it reopens, with either `ifExists`. The action `retry` keeps them. */
  gates?: Gate[];
  /** Different texts. An operation that is found by `id` gains those that it lacks, until it has `MAX_TAGS`. */
  tags?: string[];
  /** Letters, digits and dashes. If the operation is created or reopened, this is added to its `folders`, as a fence is. */
  folder?: string;
  /** The caller waits for the outcome, so a store may leave the `outlook` out of its answer. */
  needsNoOutlook?: true;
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
