import type { Action, ActionResult } from '../store.js';
import type { Commit } from './commit.js';
import { cancel, remove, reopen } from './endings.js';
import { admit } from './queue.js';
import { readOperation, readWithoutOutlook } from './reads.js';
import { type OperationRow, rowById } from './rows.js';

export function act(commit: Commit, action: Action, id: string): ActionResult {
  const row = rowById(commit.db, id);
  if (!row) return { applied: false };
  const before = action.kind === 'remove' ? readOperation(commit.db, id, commit.now) : undefined;
  const applied = apply(commit, row, action);
  // Nobody reads the outlooks of a bulk retry, and counting what is ahead of each would be most of its cost.
  if (action.kind === 'retry' && action.onlyFailed) return { applied, operation: readWithoutOutlook(commit.db, id) };
  return { applied, operation: before ?? readOperation(commit.db, id, commit.now) };
}

/** False if the operation's status does not allow the action. */
function apply(commit: Commit, row: OperationRow, action: Action): boolean {
  const { status, finished_at } = row;
  if (action.kind === 'cancel') {
    if (status !== 'queued') return false;
    cancel(commit, row);
  } else if (action.onlyFailed && status !== 'failed') {
    return false;
  } else if (action.kind === 'retry') {
    if (status !== 'failed' && status !== 'canceled') return false;
    const reopened = reopen(commit, row, action.terms?.get(row.task));
    if (reopened.waits_for !== 'sender') admit(commit, reopened);
  } else {
    if (finished_at === null || finished_at > (action.endedBy ?? finished_at)) return false;
    remove(commit, row);
  }
  return true;
}
