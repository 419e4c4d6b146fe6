/** What `Store.act` and `Store.sweep` take and answer. */
import type { OperationRecord, Terms } from './records.js';
import type { Lease } from './writes.js';

export type Action =
  /** Ends a queued or running operation with `CANCELED`. A running one's lease stays until it is settled. */
  | { kind: 'cancel' }
  /**
   * Reopens a failed or canceled operation at the back of its queue, with no failures, and under its task's `terms`
   * if they are among those given.
   * It waits for a canceled attempt's lease to be settled.
   */
  | { kind: 'retry'; terms?: ReadonlyMap<string, Terms>; onlyFailed?: boolean }
  /** Removes an ended operation. With `endedBy`, it spares one that ended after that time, as it has if it was retried. */
  | { kind: 'remove'; onlyFailed?: boolean; endedBy?: number };

/**
 * `operation` is as the action left it or, for `remove`, as it found it. It is unset for an unknown id. With
 * `onlyFailed`, which is for bulk actions, it need have no `outlook`.
 */
export interface ActionResult {
  /** False if the operation is unknown, or its status does not allow the action. */
  applied: boolean;
  operation?: OperationRecord;
}

/** A lease past its time. The store only reports it: the caller decides, and settles it `ifLapsed`. */
export interface Lapsed extends Lease {
  task: string;
  /** Empty if the operation has been removed. */
  policy: string;
  attempt: number;
  failures: number;
}

/**
 * One sweep ends delays and backoffs, lets senders past gaps that have timed out, fails what did not start in time,
 * removes what is past its keeping, and forgets old idempotency keys.
 */
export interface Sweep {
  now: number;
  lapsed: Lapsed[];
  /** The successful attempts of those removed operations that had files. */
  removedWithFiles: Lease[];
  /** True if the sweep queued, ended or removed anything. */
  changed: boolean;
  /** How soon something other than a lease comes due: 0 if the limit left some undone, unset if nothing will. */
  nextInMs?: number;
}
