/** The children that a group's width holds back. */
import type { Commit } from './commit.js';
import { type GroupRow, type PendingRow, roomIn } from './groups.js';
import { admit, waitFor } from './queue.js';
import { type OperationRow, rowBySeq } from './rows.js';

/** For a child that has just been reopened. */
export function hold(commit: Commit, row: OperationRow): void {
  commit.db.run('UPDATE ns_operations SET not_before = NULL, expires_at = NULL WHERE seq = ?', row.seq);
  if (row.waits_for !== 'sender') waitFor(commit, row, 'parent');
}

const OLDEST_HELD = 'SELECT * FROM ns_pending WHERE group_id = ? AND held = 1 ORDER BY joined LIMIT ?';

/** Admits held children until the group is at its width. */
export function fillWidth(commit: Commit, group: GroupRow): void {
  const count = Math.min(group.held, roomIn(group));
  if (count <= 0) return;
  for (const child of commit.db.all<PendingRow>(OLDEST_HELD, group.group_id, count)) admitHeld(commit, group, child);
}

export function admitHeld(commit: Commit, group: GroupRow, { seq, joined, delay }: PendingRow): void {
  const { db, now } = commit;
  const due = now + (delay ?? 0);
  group.held--;
  db.run('UPDATE ns_pending SET held = 0 WHERE seq = ? AND joined = ?', seq, joined);
  db.run('UPDATE ns_operations SET not_before = ?, expires_at = ? + start_within WHERE seq = ?', due, due, seq);
  const row = rowBySeq(db, seq);
  if (row.waits_for === 'parent') admit(commit, row);
}
