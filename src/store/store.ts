/**
 * The store seam: the same interface over SQLite, Postgres and Redis (see `engine.ts`). Each verb (method) is atomic,
 * and durable when it resolves. `conformance/` holds the rest of the contract.
 *
 * Times are milliseconds since 1970 on the store's own clock; callers send durations, or times that it gave. Every string that
 * crosses the seam is well-formed and free of NUL, because users' text arrives as JSON text, which a store keeps
 * byte for byte and never reads. A store that cannot be reached rejects with `RaincheckError('unavailable')`.
 */
import type { Action, ActionResult, Sweep } from './actions.js';
import type { Durability } from './durability.js';
import type { GateName, Resize } from './gates.js';
import type { Append, JournalPage, JournalQuery, JournalRange } from './journal.js';
import type { Offer, Offered } from './offers.js';
import type { Oversight } from './oversight.js';
import type { AttemptRecord, ListQuery, OperationRecord, Page, StreamPage, StreamQuery } from './records.js';
import type { Acceptance, Submission } from './submissions.js';
import type { Lease, Success, Write, Written } from './writes.js';

export * from './actions.js';
export * from './follow-ups.js';
export type * from './gates.js';
export * from './journal.js';
export * from './limits.js';
export type * from './offers.js';
export * from './oversight.js';
export type * from './records.js';
export type * from './submissions.js';
export type * from './writes.js';

export interface StoreOptions {
  namespace: string;
  /** Stands in for the store's clock, in tests. */
  clock?: () => number;
}

/** Another process may have queued work, ended an operation, or appended to an `output`. Hints can be lost, repeated or needless. */
export type Hint = 'work' | 'outcome' | 'output';

export interface Store {
  /**
   * A random id, made with the schema. It separates the files of stores that share one folder or bucket. It changes if
   * the store loses all of its data, so do not cache it: read it after the verb that returned the attempt.
   */
  readonly id: string;
  readonly oversight: Oversight;
  /** Only a store that runs on a server has this. While it has a refusal, callers must send no submissions. */
  readonly durability?: Durability;
  /** Set if writes that are in flight together are applied in the order in which they were sent. */
  readonly pipelines?: true;

  /**
   * Accepts, appends, renews, settles, counts fetches and then claims, in that order and in one commit. A write that has not
   * begun within `patienceMs` rejects as `unavailable`, and is never applied afterwards.
   */
  write(write: Write, patienceMs?: number): Promise<Written>;
  /**
   * Accepts inside a caller's own open transaction, so that it takes effect if and when that commits. `transaction` is
   * one of those in `transactions.ts`. Only SQL stores have this.
   */
  acceptWithin?(transaction: unknown, submission: Submission): Promise<Acceptance>;
  /** Applies one action to each operation, in the order given. */
  act(action: Action, ids: string[]): Promise<ActionResult[]>;
  /** Does what has come due, up to `limit` of each kind. Any number of processes may sweep at once. */
  sweep(limit: number): Promise<Sweep>;

  /** Resolves to true if that admitted anything, or left a sweep something to admit. */
  resizeGates(resizes: Resize[]): Promise<boolean>;

  /** Numbers notices for a broker, with one answer for each task. Unlike the other verbs, it need not be durable. */
  offer(offer: Offer): Promise<Offered[]>;

  /** One entry for each id. The input and the result are read only when asked for. */
  get(ids: string[], include?: { input?: boolean; result?: boolean }): Promise<(OperationRecord | undefined)[]>;
  /** The ids whose operations have ended or do not exist. Waiters poll this, so it must be cheap. */
  ended(ids: string[]): Promise<string[]>;
  /** Oldest first, the running one included. Empty for an unknown id. */
  attempts(id: string): Promise<AttemptRecord[]>;
  list(query: ListQuery): Promise<Page>;
  readStream(query: StreamQuery): Promise<StreamPage>;
  /** For each of up to `BATCH_ITEMS` streams, the last position that can be read, or 0. Readers poll this, so it must be cheap. */
  readableThrough(streams: Pick<StreamQuery, 'tenant' | 'stream'>[]): Promise<number[]>;
  readJournal(query: JournalQuery): Promise<JournalPage>;
  /** One page for each of up to `BATCH_ITEMS` ranges, in one round trip. Readers of output poll this, so an empty page must be cheap. */
  readJournals(ranges: JournalRange[]): Promise<JournalPage[]>;
  /** The ids of up to `AHEAD_CAP` operations that have an unspent place in the gate, in any order. */
  holders(gate: GateName): Promise<string[]>;

  watch(listener: (hint: Hint) => void): void;
  close(): Promise<void>;
}

/** What commits with a handler's own writes: the attempt's success, or an append under its lease. */
export type Transacted = Success | ({ kind: 'append' } & Pick<Append, 'entries' | 'keepsFiles' | 'resetsFailures'>);

/** A handler process's own connection to a SQL store, for `ctx.transaction`. */
export interface Transactor {
  /**
   * Runs `work` in a transaction, and stores what it returns in the same one. Resolves false, with everything rolled
   * back, if the fence no longer holds, the operation was canceled, or an entry's name is taken. What `work` throws
   * rolls back and is rethrown.
   */
  transact(lease: Lease, work: (connection: unknown) => Promise<Transacted>): Promise<boolean>;
  /** True if an open transaction blocks every other writer, so that `work` must be synchronous and short. */
  readonly exclusive: boolean;
  close(): Promise<void>;
}
