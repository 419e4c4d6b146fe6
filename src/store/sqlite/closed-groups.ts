/** A sweep's work on the children that are still pending in closed groups. */
import { CANCELED } from '../failures.js';
import type { Commit } from './commit.js';
import { cancel } from './endings.js';
import { firstPending, type PendingRow } from './groups.js';
import { deliver } from './outcomes.js';
import { rowBySeq } from './rows.js';

export const CLOSING_GROUPS = 'ns_groups g INDEXED BY ns_groups_closing WHERE closed AND pending > 0';

const UNAWAITED = `
  SELECT p.* FROM ns_groups g INDEXED BY ns_groups_closing CROSS JOIN ns_pending p ON p.group_id = g.group_id
  WHERE closed AND pending > 0 ORDER BY g.group_id, p.held, joined LIMIT ?`;

const IS_SHARED = `
  SELECT 1 FROM ns_operations o WHERE seq = ? AND (wanted OR EXISTS (
    SELECT 1 FROM ns_pending p CROSS JOIN ns_groups USING (group_id) WHERE p.seq = o.seq AND NOT closed))`;

/** Returns how many children it canceled. */
export function cancelUnawaited(commit: Commit, limit: number): number {
  const { db } = commit;
  let canceled = 0;
  for (const child of db.all<PendingRow>(UNAWAITED, limit)) {
    // A child that was pending in two closed groups has left both.
    if (!firstPending(db, child.seq)) continue;
    if (db.one(IS_SHARED, child.seq)) {
      spare(commit, child);
    } else {
      cancel(commit, rowBySeq(db, child.seq));
      canceled++;
    }
  }
  return canceled;
}

function spare(commit: Commit, child: PendingRow): void {
  const { seq, id } = rowBySeq(commit.db, child.seq);
  commit.db.run('DELETE FROM ns_pending WHERE seq = ? AND joined = ?', seq, child.joined);
  deliver(commit, [{ ...child, ending: { seq, id, status: 'canceled', text: CANCELED.error } }]);
}
