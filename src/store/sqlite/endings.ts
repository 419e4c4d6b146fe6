/** How an operation fails, is reopened, and is removed. */
import { CANCELED, EXPIRED } from '../failures.js';
import { type Failure, KEY_AFTERLIFE_MS, type Lease, REMOVED_FILES_RECORDS, type Terms } from '../store.js';
import type { Commit } from './commit.js';
import { followEnding, followFailure, leaveLine } from './follow-ups.js';
import { forgetJournal } from './forgotten-journals.js';
import { givePlacesUp } from './gates.js';
import { endJournal, reportEndings } from './outcomes.js';
import { advanceStream, dequeue } from './queue.js';
import { DUE, type LeaseRow, leaseOf, type OperationRow, rowBySeq } from './rows.js';
import { removeSideJournal } from './side-journals.js';
import { recordFiles } from './status-records.js';
import { endSuspension } from './suspension.js';
import { removeTags } from './tags.js';

/** Ends an operation that is already out of the queue. */
export function endWithFailure(
  commit: Commit,
  row: OperationRow,
  status: 'failed' | 'canceled',
  failure: Failure,
): void {
  commit.db.run(
    `UPDATE ns_operations SET status = @status, code = @code, error = @error, finished_at = @now, expires_at = NULL,
       kept_until = @now + iif(@status = 'failed', keep_failed_for, keep_for), waits_for = iif(waits_for = 'sender', 'sender', NULL)
     WHERE seq = @seq`,
    { status, code: failure.code, error: failure.error, now: commit.now, seq: row.seq },
  );
  if (status === 'failed') commit.countDeadLetter(row.task, 1);
  // A canceled attempt keeps its places until its handler has stopped.
  if (row.gates !== null && !leaseOf(commit.db, row.seq)) givePlacesUp(commit, [row.seq]);
  if (!(status === 'failed' && row.block)) closePosition(commit, row);
  if (row.follow_ups !== null) followEnding(commit, row.seq);
  if (status === 'failed') followFailure(commit, row.seq);
  if (row.has_journal) endJournal(commit, row.seq);
  if (row.awaited) reportEndings(commit, [{ seq: row.seq, id: row.id, status, text: failure.error }]);
}

export function closePosition(commit: Commit, { stream, position }: Pick<OperationRow, 'stream' | 'position'>): void {
  if (stream === null || position === null) return;
  commit.db.run('UPDATE ns_entries SET open = 0 WHERE stream = ? AND position = ?', stream, position);
  advanceStream(commit, stream);
}

export function recordAttempt({ db, now }: Commit, lease: LeaseRow, { error }: Pick<Failure, 'error'>): void {
  const { seq, attempt, worker, started_at } = lease;
  db.run('INSERT INTO ns_attempts VALUES (?, ?, ?, ?, ?, ?)', seq, attempt, worker, started_at, now, error);
  db.run('UPDATE ns_operations SET attempt = ?, started_at = ? WHERE seq = ?', attempt, started_at, seq);
}

const KEEP_SUSPENSION = `
  UPDATE ns_operations AS o SET (last_progress, entries_at_cancel) = (
    SELECT progress, coalesce(last, 0) FROM ns_suspensions s LEFT JOIN ns_journals USING (seq) WHERE s.seq = o.seq)
  WHERE seq = ?`;

export function cancel(commit: Commit, row: OperationRow): void {
  const lease = leaseOf(commit.db, row.seq);
  if (lease && !lease.canceled) {
    commit.db.run('UPDATE ns_active_leases SET canceled = 1 WHERE seq = ?', row.seq);
    commit.db.run('UPDATE ns_streams SET stopping = stopping + 1 WHERE stream = ?', lease.stream);
    recordAttempt(commit, lease, CANCELED);
    if (lease.progress !== null)
      commit.db.run('UPDATE ns_operations SET last_progress = ? WHERE seq = ?', lease.progress, row.seq);
  } else if (row.status === 'running') {
    commit.db.run(KEEP_SUSPENSION, row.seq);
    endSuspension(commit, row);
  } else {
    dequeue(commit, row);
  }
  endWithFailure(commit, row, 'canceled', CANCELED);
}

const OVERDUE = `SELECT seq, ${DUE} AS due FROM ns_operations WHERE expires_at <= ? ORDER BY expires_at LIMIT ?`;

/** Fails what has not started in time, and returns how many there were. */
export function expireOverdue(commit: Commit, limit: number): number {
  const overdue = commit.db.all<{ seq: number; due: number }>(OVERDUE, commit.now, limit);
  for (const { seq, due } of overdue) {
    // Ending one can move the next in its stream, so each is read again.
    const row = rowBySeq(commit.db, seq);
    dequeue(commit, row);
    endWithFailure(commit, row, 'failed', EXPIRED);
    commit.expired ??= [];
    commit.expired.push({ task: row.task, waitedMs: commit.now - due });
  }
  return overdue.length;
}

/** For an ended operation that is about to be removed, or reopened in another stream. It stops blocking its stream. */
export function leaveStream(commit: Commit, row: Pick<OperationRow, 'seq' | 'stream' | 'position'>): void {
  closePosition(commit, row);
  leaveLine(commit, row.seq);
}

/** Makes a failed or canceled operation queued again. The caller then admits or holds the returned row. */
export function reopen(commit: Commit, row: OperationRow, terms: Terms | undefined, delayMs = 0): OperationRow {
  const { db, now } = commit;
  const leftBehind = db.run(
    `UPDATE ns_entries SET (status, error) = (SELECT status, error FROM ns_operations WHERE seq = ns_entries.seq)
     WHERE stream = ? AND position = ? AND NOT open`,
    row.stream,
    row.position,
  );
  if (terms) {
    const sql =
      'UPDATE ns_operations SET policy = ?, keep_for = ?, keep_failed_for = ?, start_within = ? WHERE seq = ?';
    db.run(sql, terms.policy, terms.keepForMs, terms.keepFailedForMs, terms.startWithinMs, row.seq);
  }
  db.run(
    `UPDATE ns_operations SET status = 'queued', failures = 0, wanted = 0, turn = NULL, position = ?, not_before = ?,
       expires_at = ? + start_within, finished_at = NULL, kept_until = NULL, code = NULL, error = NULL, restarts = 0,
       last_progress = NULL, entries_at_cancel = NULL WHERE seq = ?`,
    leftBehind ? null : row.position,
    now + delayMs,
    now + delayMs,
    row.seq,
  );
  commit.lane(row).queued++;
  if (row.status === 'failed') commit.countDeadLetter(row.task, -1);
  return rowBySeq(db, row.seq);
}

export type RemovedRow = Pick<OperationRow, 'seq' | 'task' | 'stream' | 'position' | 'status' | 'id' | 'has_journal'>;

interface Belongings {
  fence: string | null;
  folders: string | null;
  tags: string | null;
  has_output: number;
  has_logs: number;
}

/** Returns the attempts whose files are to be deleted. */
export function remove(commit: Commit, row: RemovedRow): Lease[] {
  const { db, now } = commit;
  if (row.status === 'failed') commit.countDeadLetter(row.task, -1);
  if (row.status === 'failed' && row.stream !== null) leaveStream(commit, row);
  const { fence, folders, tags, has_output, has_logs } = db.only<Belongings>(
    `DELETE FROM ns_operations WHERE seq = ?
     RETURNING iif(files IS NULL, NULL, fence) AS fence, folders, tags, has_output, has_logs`,
    row.seq,
  );
  const fences = new Set<string>(folders === null ? [] : JSON.parse(folders));
  if (fence !== null) fences.add(fence);
  for (const each of fences) recordFiles(commit, REMOVED_FILES_RECORDS, `${row.id}.${each}`);
  db.run('DELETE FROM ns_attempts WHERE seq = ?', row.seq);
  db.run('UPDATE ns_keys SET seq = NULL, forget_at = ? WHERE seq = ?', now + KEY_AFTERLIFE_MS, row.seq);
  // A number that is still held stays, so that the sender's numbering can pass over it.
  db.run('DELETE FROM ns_numbers WHERE seq = ? AND held_until IS NULL', row.seq);
  db.run('UPDATE ns_numbers SET seq = NULL WHERE seq = ?', row.seq);
  // Even with no stream, it may have outcomes in one that it has left.
  db.run('DELETE FROM ns_entries WHERE seq = ?', row.seq);
  if (row.has_journal) forgetJournal(commit, row.seq);
  if (has_output) removeSideJournal(db, row.seq, 'output');
  if (has_logs) removeSideJournal(db, row.seq, 'logs');
  if (tags !== null) removeTags(db, row.seq, tags);
  return [...fences].map((each) => ({ id: row.id, fence: each }));
}
