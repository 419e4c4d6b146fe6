/**
 * Most submissions in a batch differ only in id and input, and most of the answers only in how many are ahead. A store
 * that is reached through JSON is sent the rest only once for each run of them.
 */
import { atBackOfQueue, type TaskOutlook } from './engine.js';
import type { Acceptance, Submission } from './store.js';

export interface Accepted {
  now: number;
  tasks: Record<string, TaskOutlook>;
  /** A number is for a new operation at the back of its queue, and says how many are ahead of it. */
  accepted: (Acceptance | number)[];
}

export function toAcceptances(submissions: Submission[], { now, tasks, accepted }: Accepted): Acceptance[] {
  return accepted.map((each, at) => {
    if (typeof each !== 'number') return each;
    const submission = submissions[at] as Submission;
    return { kind: 'created', operation: atBackOfQueue(submission, now, each, tasks[submission.task] as TaskOutlook) };
  });
}

/** True if the two differ in nothing but their ids and inputs. */
export function haveSameSettings(one: Submission, other: Submission | undefined): boolean {
  if (!other) return false;
  let field: keyof Submission;
  for (field in one) if (field !== 'id' && field !== 'input' && !isSame(field, one[field], other[field])) return false;
  for (field in other) if (!(field in one)) return false;
  return true;
}

/** Gates and tags are worked out for each submission, so equal lists are seldom one object. */
function isSame(field: keyof Submission, one: unknown, other: unknown): boolean {
  return one === other || ((field === 'gates' || field === 'tags') && JSON.stringify(one) === JSON.stringify(other));
}
