import type { EngineSweep } from '../engine.js';
import type { Lapsed, Lease } from '../store.js';
import type { Lookahead } from '../timer-crowds.js';
import { CLOSING_GROUPS, cancelUnawaited } from './closed-groups.js';
import type { Commit } from './commit.js';
import { expireOverdue, type RemovedRow, remove } from './endings.js';
import { clearForgottenJournals, FORGOTTEN_JOURNALS, hasNeededFiles } from './forgotten-journals.js';
import { GATES_BEHIND } from './gate-records.js';
import { catchUpGates } from './gates.js';
import { withoutNulls } from './reads.js';
import { releaseOverdue } from './senders.js';
import { clearRemovedSideJournals, REMOVED_SIDE_JOURNALS } from './side-journals.js';
import { freeSpentPlaces } from './spent-places.js';
import { endTimers } from './timers.js';

export function sweep(commit: Commit, limit: number, ahead?: Lookahead): EngineSweep {
  const { db, now } = commit;
  const canceled = cancelUnawaited(commit, limit);
  clearForgottenJournals(commit, limit);
  clearRemovedSideJournals(db, limit);
  const expired = expireOverdue(commit, limit);
  catchUpGates(commit, limit);
  freeSpentPlaces(commit, limit);
  const moved = expired + releaseOverdue(commit, limit);
  const { ended, backlogged } = endTimers(commit, limit, ahead);
  const removed = removePastRetention(commit, limit);
  db.run(
    'DELETE FROM ns_keys WHERE (tenant, task, key) IN (SELECT tenant, task, key FROM ns_keys WHERE forget_at <= ? LIMIT ?)',
    now,
    limit,
  );
  commit.gates.save();
  return {
    now,
    lapsed: lapsedLeases(commit, limit),
    removedWithFiles: removed.flat(),
    expired: commit.expired,
    changed: canceled + moved + ended + removed.length + commit.admitted > 0 || commit.woke,
    nextInMs: nextDueIn(commit),
    backlogged,
  };
}

/** Returns, for each operation that it removed, the attempts whose files are to be deleted. */
function removePastRetention(commit: Commit, limit: number): Lease[][] {
  const { db, now } = commit;
  const due = db.all<RemovedRow & { has_files: number }>(
    `SELECT seq, task, stream, position, status, id, has_journal, files IS NOT NULL AS has_files FROM ns_operations
     WHERE kept_until <= ? ORDER BY kept_until LIMIT ?`,
    now,
    limit,
  );
  const removed: Lease[][] = [];
  for (const row of due) {
    if (row.has_files && hasNeededFiles(db, row.seq))
      db.run('UPDATE ns_operations SET kept_until = NULL WHERE seq = ?', row.seq);
    else removed.push(remove(commit, row));
  }
  return removed;
}

function nextDueIn({ db, now }: Commit): number | undefined {
  const { at } = db.only<{ at: number | null }>(`
    SELECT min(at) AS at FROM (
      SELECT min(not_before) AS at FROM ns_operations WHERE waits_for = 'delay'
      UNION ALL SELECT min(expires_at) FROM ns_operations WHERE expires_at IS NOT NULL
      UNION ALL SELECT min(kept_until) FROM ns_operations WHERE kept_until IS NOT NULL
      UNION ALL SELECT min(held_until) FROM ns_numbers WHERE held_until IS NOT NULL
      UNION ALL SELECT min(forget_at) FROM ns_keys WHERE forget_at IS NOT NULL
      UNION ALL SELECT min(wake_at) FROM ns_suspensions WHERE wake_at IS NOT NULL
      UNION ALL SELECT min(frees_at) FROM ns_spent
      UNION ALL SELECT 0 WHERE EXISTS (SELECT 1 FROM ${CLOSING_GROUPS}) OR EXISTS (SELECT 1 FROM ${FORGOTTEN_JOURNALS})
        OR EXISTS (SELECT 1 FROM ${GATES_BEHIND}) OR EXISTS (SELECT 1 FROM ${REMOVED_SIDE_JOURNALS}))`);
  return at === null ? undefined : Math.max(0, at - now);
}

function lapsedLeases({ db, now }: Commit, limit: number): Lapsed[] {
  const rows = db.all<{ provisional: number | null }>(
    `SELECT l.id, l.fence, l.task, l.attempt, coalesce(policy, '') AS policy, coalesce(failures, 0) AS failures,
       iif(l.canceled, NULL, l.worker) AS worker, nullif(provisional, 0) AS provisional
     FROM ns_active_leases l LEFT JOIN ns_operations USING (seq) WHERE until <= ? LIMIT ?`,
    now,
    limit,
  );
  return rows.map((row) => withoutNulls<Lapsed>({ ...row, provisional: row.provisional && true }));
}
