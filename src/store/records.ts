/** What a store keeps of an operation, and what its reads answer. */
import type { Status } from '../protocol/wire.js';

/** A task's policy as an operation keeps it. The store acts on the durations, and only carries `policy`. */
export interface Terms {
  policy: string;
  keepForMs: number;
  /** Unset: for ever. */
  keepFailedForMs?: number;
  /** Counted from the end of any delay. An operation that has not started by then fails with `EXPIRED`. */
  startWithinMs?: number;
}

/** An error as a store carries it: `code` to filter by, and `error` to give back. Both are JSON text. */
export interface Failure {
  code: string;
  error: string;
}

export interface OperationRecord {
  id: string;
  tenant: string;
  task: string;
  status: Status;
  policy: string;
  /** How many attempts have started. */
  attempt: number;
  createdAt: number;
  /** When the latest attempt started. */
  startedAt?: number;
  finishedAt?: number;
  keptUntil?: number;
  /** Only while it runs. */
  progress?: string;
  /** Only when failed or canceled. */
  error?: string;
  /** Only while it runs, and once it has succeeded: the attempt whose files are in use. */
  fence?: string;
  files?: string;
  input?: string;
  result?: string;
  /** Its latest position in its stream, once it has one. */
  position?: number;
  /** Only while it is queued or running. `list` leaves it out. */
  outlook?: Outlook;
}

/** What an estimate is made from. */
export interface Outlook {
  now: number;
  /**
   * Claimable operations of its tenant and task that go first, up to `AHEAD_CAP`; 0 while it runs. An accept may count
   * lower priorities too. Behind a serial head, the earlier positions from the head on; if delayed or held, 0.
   */
  ahead: number;
  /** What keeps it from being claimed, if anything does. */
  waitsFor?: 'delay' | 'sender' | 'stream';
  /** When its delay or backoff ends. */
  notBefore?: number;
  /**
   * Set behind a serial head that is running or can be claimed, with no failure between the two. An accept may leave it
   * out.
   */
  streamMoves?: true;
  /** Set while its task is paused. */
  paused?: true;
  /** Leases on its task. */
  running: number;
  /** A moving mean of how long the task's successful attempts took, once there has been one. */
  meanRunMs?: number;
}

export interface AttemptRecord {
  attempt: number;
  worker: string;
  startedAt: number;
  finishedAt?: number;
  error?: string;
}

export interface ListQuery {
  tenant?: string;
  task?: string;
  status?: Status;
  /** Compared with `Failure.code`. */
  code?: string;
  limit: number;
  /** The `next` of the page before: a whole number in decimal. */
  cursor?: string;
  oldestFirst?: boolean;
}

/**
 * In the order of acceptance, newest first. A store looks at a bounded number of operations for one page, so a page
 * may be short or empty and still have a `next`. Only a page without one is the last.
 */
export interface Page {
  operations: OperationRecord[];
  next?: string;
}

export interface StreamQuery {
  tenant: string;
  stream: string;
  after: number;
  limit: number;
  /** The page ends with the entry that takes its results to this size. */
  maxBytes: number;
}

export interface StreamEntry {
  position: number;
  id: string;
  status: 'succeeded' | 'failed' | 'canceled';
  result?: string;
  error?: string;
}

/**
 * The outcomes after `after` and before the first open position. Any position up to `through` that is absent was removed.
 * A store may count removed positions against the limit, so only a page that gets no further than `after` is the last.
 */
export interface StreamPage {
  entries: StreamEntry[];
  /** Never less than `after`. */
  through: number;
}
