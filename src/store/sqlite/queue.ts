/**
 * How a queued operation becomes claimable. It passes these holds in order, and `waits_for` names the one that has
 * it now:  sender → parent → (takes a position) → lease → stream → delay → (takes a turn) → each gate → queue.
 */
import type { Commit } from './commit.js';
import { enterQueue, leaveHold } from './gates.js';
import { leaseOf, type OperationRow, rowBySeq } from './rows.js';

/** Takes an operation that is past its sender and its parent through as many of the others as it can pass. */
export function admit(commit: Commit, row: OperationRow): void {
  if (row.stream !== null && row.position === null) takePosition(commit, row);
  if (leaseOf(commit.db, row.seq)) waitFor(commit, row, 'lease');
  else if (row.serial && nextInStream(commit, row.stream) !== row.seq) waitFor(commit, row, 'stream');
  else schedule(commit, row);
}

export function schedule(commit: Commit, row: OperationRow): void {
  if (row.not_before !== null && row.not_before > commit.now) {
    waitFor(commit, row, 'delay');
    return;
  }
  row.turn ??= commit.nextNumber();
  enterQueue(commit, row);
}

/** For an operation that ends while it has the status `queued`. */
export function dequeue(commit: Commit, row: OperationRow): void {
  const lane = commit.lane(row);
  lane.queued--;
  if (row.waits_for === 'gate') {
    leaveHold(commit, row);
    return;
  }
  const sql = 'DELETE FROM ns_queue WHERE task = ? AND tenant = ? AND rank = ? AND turn = ?';
  lane.ready -= commit.db.run(sql, row.task, row.tenant, -row.priority, row.turn);
}

/** Schedules the operation at a stream's first open position, if it is waiting for the stream. */
export function advanceStream(commit: Commit, stream: number): void {
  const seq = nextInStream(commit, stream);
  if (seq === undefined) return;
  const head = rowBySeq(commit.db, seq);
  if (head.waits_for === 'stream') schedule(commit, head);
}

function nextInStream({ db }: Commit, stream: number | null): number | undefined {
  return db.one<{ seq: number }>(
    `SELECT seq FROM ns_entries INDEXED BY ns_entries_open
     WHERE stream = ? AND open AND (SELECT stopping FROM ns_streams WHERE stream = ?) = 0 ORDER BY position LIMIT 1`,
    stream,
    stream,
  )?.seq;
}

function takePosition({ db }: Commit, row: OperationRow): void {
  const sql = 'UPDATE ns_streams SET last = last + 1 WHERE stream = ? RETURNING last';
  row.position = db.only<{ last: number }>(sql, row.stream).last;
  db.run('INSERT INTO ns_entries (stream, position, seq, open) VALUES (?, ?, ?, 1)', row.stream, row.position, row.seq);
  db.run('UPDATE ns_operations SET position = ? WHERE seq = ?', row.position, row.seq);
}

export function waitFor({ db }: Commit, row: OperationRow, hold: OperationRow['waits_for']): void {
  row.waits_for = hold;
  db.run('UPDATE ns_operations SET waits_for = ? WHERE seq = ?', hold, row.seq);
}
