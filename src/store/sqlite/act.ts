import type { Action, ActionResult } from '../store.js';
import { statusesFor } from '../store.js';
import type { Commit } from './commit.js';
import { cancel, remove, reopen } from './endings.js';
import { forgetJournal, hasNeededFiles } from './forgotten-journals.js';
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

/** False if the operation's status does not allow the action, or a parent needs its files. */
function apply(commit: Commit, row: OperationRow, action: Action): boolean {
  if (!statusesFor(action).includes(row.status)) return false;
  if (action.kind !== 'cancel' && (row.finished_at as number) > (action.endedBy ?? Number.POSITIVE_INFINITY))
    return false;
  if (action.kind === 'cancel') {
    // A leased operation is stored as queued.
    if (action.onlyQueued && commit.db.one('SELECT 1 FROM ns_active_leases WHERE seq = ? AND NOT canceled', row.seq))
      return false;
    cancel(commit, row);
  } else if (action.kind === 'retry') {
    if (action.fresh && row.has_journal) forgetJournal(commit, row.seq);
    const reopened = reopen(commit, row, action.terms?.get(row.task));
    if (reopened.waits_for !== 'sender') admit(commit, reopened);
  } else {
    if (hasNeededFiles(commit.db, row.seq)) return false;
    remove(commit, row);
  }
  return true;
}
