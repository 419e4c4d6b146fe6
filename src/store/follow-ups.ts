/** Side jobs, such as a reply to a caller, are operations that the store accepts in the write that ends their cause. */
import type { Terms } from './records.js';

/**
 * Each time that its cause ends, a follow-up is accepted under a new UUID, at priority 0, with a
 * `FollowUpInput`. A submission that finds an operation adds those that differ from all that it has in `task` or
 * `to`. If the operation is live and would then have too many, the submission is refused. If it has ended, and is not
 * reopened, the new ones are accepted at once, and kept as far as there is room.
 */
export interface FollowUp {
  tenant: string;
  task: string;
  /** JSON text. */
  to: string;
  terms: Terms;
  withResult: boolean;
  /**
   * Makes the follow-ups of one stream run one at a time, by their causes' positions. For a cause that has a position,
   * the follow-up is accepted only when that closes: so for a blocking failure, when it is removed. It goes into the
   * serial stream of this name, numbered with the position by the sender of this name. It waits, for at most
   * `LINE_PATIENCE_MS`, only for earlier open positions that have this line: a sweep takes the sender past any other gap.
   * One whose number the sender refuses, for coming too late, is accepted outside the line.
   */
  line?: string;
}

/**
 * The kind and the name of a status record whose text is a `FailureFollowUp`. While the record exists, each operation
 * that fails gets that follow-up, unless it is of the follow-up's own task. `to` is then the operation's
 * `{ tenant, task }`. This is a stored format.
 */
export const FAILURES_RECORDS = 'on-failure';
export type FailureFollowUp = Pick<FollowUp, 'tenant' | 'task' | 'terms'>;
