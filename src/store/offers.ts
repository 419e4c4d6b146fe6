/**
 * What `Store.offer` takes and returns. A notice tells workers, through a broker, that a task has work. The store
 * numbers each task's notices, and keeps the highest number offered and the highest that a worker has taken. It assumes
 * that the broker holds the difference. So a repeated notice changes nothing, and a lost one is replaced as soon as any
 * later one is taken.
 */
import type { ClaimableTask } from './writes.js';

export interface Offer {
  /** The most notices of one task that may be outstanding: offered, and not yet taken. */
  window: number;
  tasks: OfferedTask[];
}

export interface OfferedTask extends Omit<ClaimableTask, 'limit'> {
  /** The number of a notice that a worker has used. One above `offered`, from an emptied store, counts as `offered`. */
  taken?: number;
  /** If anything can start, offer at least one notice, however many are outstanding. */
  probe?: boolean;
}

/**
 * Let `startable` be the least of the window, the task's claimable operations, and the room under its limits. The store
 * offers `startable - (offered - taken)` new notices, if that is positive.
 */
export interface Offered {
  /**
   * One operation for each new notice: the last ones among the first `startable` in the queue. They are only hints,
   * since the claim decides what starts. With several tenants they may be any claimable operations.
   */
  ids: string[];
  /** The number of the latest notice, these included. */
  offered: number;
  taken: number;
  /** True if `startable` is positive. */
  waiting: boolean;
  /** Set when a rate limit keeps all of the claimable work from starting: how soon it allows a start. */
  againInMs?: number;
}
