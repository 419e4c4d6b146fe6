/** How an operation gives up its lease to wait, and how it wakes. */
import type { Suspension } from '../store.js';
import type { Commit } from './commit.js';
import { schedule } from './queue.js';
import { journalOf, type LeaseRow, type OperationRow, rowBySeq } from './rows.js';

/** For an operation whose lease has just ended. */
export function suspend(commit: Commit, lease: LeaseRow, { waitsFor, seen, wakeAt, progress }: Suspension): void {
  const { db, now } = commit;
  db.run(
    `UPDATE ns_operations SET status = 'running', waits_for = 'wake', attempt = @attempt, started_at = @startedAt,
       uncharged = @attempt - failures, alone = 0, restarts = 1, turn = iif(@keepsTurn, turn, NULL)
     WHERE seq = @seq`,
    { attempt: lease.attempt, startedAt: lease.started_at, keepsTurn: seen === undefined ? 0 : 1, seq: lease.seq },
  );
  db.run('INSERT INTO ns_suspensions VALUES (?, ?, ?, ?, ?)', lease.seq, waitsFor, seen, wakeAt, progress);
  commit.countSuspended(lease.task, 1);
  commit.usesNewFeatures = true;
  const hasNews = seen !== undefined && (journalOf(db, lease.seq)?.news ?? 0) > seen;
  if (hasNews || (wakeAt !== undefined && wakeAt <= now)) wake(commit, lease.seq, now);
}

/** Wakes the operation if it is suspended, and has not seen the news at this position. */
export function wakeForNews(commit: Commit, seq: number, position: number): void {
  if (commit.db.one('SELECT 1 FROM ns_suspensions WHERE seq = ? AND seen < ?', seq, position))
    wake(commit, seq, commit.now);
}

export function wake(commit: Commit, seq: number, dueAt: number): void {
  commit.db.run(`UPDATE ns_operations SET status = 'queued', not_before = ? WHERE seq = ?`, dueAt, seq);
  const row = rowBySeq(commit.db, seq);
  endSuspension(commit, row);
  commit.lane(row).queued++;
  schedule(commit, row);
  commit.woke = true;
}

export function endSuspension(commit: Commit, { seq, task }: OperationRow): void {
  commit.db.run('DELETE FROM ns_suspensions WHERE seq = ?', seq);
  commit.countSuspended(task, -1);
}
