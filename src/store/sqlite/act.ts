import type { Action, ActionResult } from '../store.js';
import type { Commit } from './commit.js';
import { cancel, remove, reopen } from './endings.js';
import { admit } from './queue.js';
import { readOperation, readWithoutOutlook } from './reads.js';
import { type OperationRow, rowById } from './rows.js';

export function act(commit: Commit, action: Action, id: string): ActionResult {
  const row = rowById(commit.db, id);
  if (!row) return { applied: false };
  const applied = allows(row, action);
  const before = action.kind === 'remove' ? readOperation(commit.db, id, commit.now) : undefined;
  if (applied) apply(commit, row, action);
  // Nobody reads the outlooks of a bulk retry, and counting what is ahead of each would be most of its cost.
  if (action.kind === 'retry' && action.onlyFailed) return { applied, operation: readWithoutOutlook(commit.db, id) };
  return { applied, operation: before ?? readOperation(commit.db, id, commit.now) };
}

function allows({ status, finished_at }: OperationRow, action: Action): boolean {
  switch (action.kind) {
    case 'cancel':
      return status === 'queued';
    case 'retry':
      return status === 'failed' || (status === 'canceled' && !action.onlyFailed);
    case 'remove':
      if (finished_at === null || finished_at > (action.endedBy ?? finished_at)) return false;
      return status === 'failed' || !action.onlyFailed;
  }
}

function apply(commit: Commit, row: OperationRow, action: Action): void {
  switch (action.kind) {
    case 'cancel':
      cancel(commit, row);
      break;
    case 'retry': {
      const reopened = reopen(commit, row, action.terms?.get(row.task));
      if (reopened.waits_for !== 'sender') admit(commit, reopened);
      break;
    }
    case 'remove':
      remove(commit, row);
  }
}
