/** What a submission does to an operation that it finds. */
import type { Submission } from '../store.js';
import type { Commit } from './commit.js';
import { leaveStream, reopen } from './endings.js';
import { keepFolder } from './folders.js';
import { forgetJournal } from './forgotten-journals.js';
import { gatesText, resizeGatesOf } from './gates.js';
import { firstPending, type GroupRow, groupById, saveGroup } from './groups.js';
import { admitHeld } from './held-children.js';
import { findOrCreateStream } from './new-operations.js';
import type { OperationRow } from './rows.js';

export function wouldReopen({ ifExists }: Submission, { status }: OperationRow): boolean {
  return (ifExists === 'reopen' || ifExists === 'retry') && (status === 'failed' || status === 'canceled');
}

/** The caller then admits or holds the returned row. */
export function reopenWith(commit: Commit, row: OperationRow, submission: Submission): OperationRow {
  const { db } = commit;
  const { tenant, input, priority, terms, delayMs, order } = submission;
  const gates = gatesText(submission);
  resizeGatesOf(commit, submission);
  if (gates !== row.gates) db.run('UPDATE ns_operations SET gates = ? WHERE seq = ?', gates, row.seq);
  if (submission.folder !== undefined) keepFolder(db, row.seq, submission.folder);
  if (submission.ifExists === 'retry') return reopen(commit, row, terms);
  if (row.has_journal && db.one('SELECT 1 FROM ns_operations WHERE seq = ? AND input <> ?', row.seq, input))
    forgetJournal(commit, row.seq);
  const stream = order ? findOrCreateStream(commit, tenant, order.stream) : null;
  if (stream !== row.stream) leaveStream(commit, row);
  const reopened = reopen(commit, row, terms, delayMs);
  const place = { stream, serial: order?.serial ? 1 : 0, block: order?.block ? 1 : 0, priority };
  db.run(
    'UPDATE ns_operations SET input = @input, priority = @priority, stream = @stream, serial = @serial, block = @block WHERE seq = @seq',
    { ...place, input, seq: row.seq },
  );
  return { ...reopened, ...place };
}

/**
 * For a live operation that a submission has found. It notes whether an outside caller wants the operation, and admits
 * it if it is held. `joining` is the submission's group, if it has one, which the caller saves.
 */
export function share(commit: Commit, row: OperationRow, joining?: GroupRow): void {
  const { db } = commit;
  const pending = row.awaited ? firstPending(db, row.seq) : undefined;
  const wanted = joining ? pending === undefined : pending !== undefined;
  if (wanted) db.run('UPDATE ns_operations SET wanted = 1 WHERE seq = ? AND NOT wanted', row.seq);
  if (!pending?.held) return;
  const group = pending.group_id === joining?.group_id ? joining : groupById(db, pending.group_id);
  admitHeld(commit, group, pending);
  saveGroup(commit, group);
}
