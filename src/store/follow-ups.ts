/** Side jobs, such as a reply to a caller, are operations that the store accepts in the write that ends their cause. */
import type { Terms } from './records.js';

/**
 * Each time that an operation (the cause) ends, the store accepts each of its follow-ups as a new operation, with a new
 * UUID, priority 0, and the input `{"to":…,"cause":…}`.
 *
 * A submission that finds an existing operation adds its own follow-ups, except those that the operation already has (see
 * `isSameFollowUp`). If the operation is live or is being reopened, and would then have more than `MAX_FOLLOW_UPS`,
 * the submission is refused. If it stays ended, the added follow-ups are accepted at once, and it keeps those that fit.
 */
export interface FollowUp {
  tenant: string;
  task: string;
  /** JSON text that says where the follow-up goes. The store copies it into the input. */
  to: string;
  terms: Terms;
  withResult: boolean;
  /**
   * A line runs the follow-ups of one stream one at a time, in the order of their causes' positions. It is a sender and
   * a serial stream, both of this name, and a follow-up's number is its cause's position.
   *
   * - The follow-up is accepted when that position closes. A blocking failure's closes when it leaves the stream.
   * - It waits only for earlier open positions that have a follow-up in this line, and for at most `LINE_PATIENCE_MS`.
   *   The next sweep takes the sender past any other gap.
   * - If the cause has no position, or the sender refuses the number, the follow-up is accepted outside the line.
   */
  line?: string;
}

/** A last member `baseUrl` of `to` says only which gateway was asked, so a repeat through another is the same follow-up. */
export function isSameFollowUp(one: FollowUp, other: FollowUp): boolean {
  const destination = ({ to }: FollowUp): string => to.replace(/,"baseUrl":.*/, '}');
  return one.task === other.task && destination(one) === destination(other);
}

/**
 * The kind and the name of a status record whose text is a `FailureFollowUp`. While the record exists, each operation
 * that fails gets that follow-up, unless it belongs to the follow-up's own task. `to` is then the operation's
 * `{ tenant, task }`. This is a stored format.
 */
export const FAILURES_RECORDS = 'on-failure';
export type FailureFollowUp = Pick<FollowUp, 'tenant' | 'task' | 'terms'>;
