/**
 * Accepts the follow-ups of operations that have ended. A follow-up is always a new operation, with no key, identity or
 * limit to check, so it is inserted directly and does not pass through `accept.ts`.
 */
import { randomId } from '../../lifecycle/ids.js';
import { standing } from '../../lifecycle/sender.js';
import {
  FAILURES_RECORDS,
  type FailureFollowUp,
  type FollowUp,
  isSameFollowUp,
  LINE_LOOKAHEAD,
  LINE_PATIENCE_MS,
  MAX_FOLLOW_UPS,
  type Submission,
} from '../store.js';
import type { Commit } from './commit.js';
import { insertOperation } from './new-operations.js';
import { admit, waitFor } from './queue.js';
import { isLive, type OperationRow, rowBySeq } from './rows.js';
import { bindNumber, findNumber, findSender } from './senders.js';

function followUpsOf({ follow_ups }: Pick<OperationRow, 'follow_ups'>): FollowUp[] {
  return follow_ups === null ? [] : (JSON.parse(follow_ups) as FollowUp[]);
}

function isBlocking({ status, block, position }: OperationRow): boolean {
  return status === 'failed' && block === 1 && position !== null;
}

/** The submission's follow-ups that the operation does not have yet, and whether it has room for them. */
export function newFollowUps(row: OperationRow, { followUps = [] }: Submission): { fresh: FollowUp[]; fit: boolean } {
  const kept = followUpsOf(row);
  const fresh = followUps.filter((each) => !kept.some((other) => isSameFollowUp(each, other)));
  return { fresh, fit: kept.length + fresh.length <= MAX_FOLLOW_UPS };
}

export function addFollowUps(commit: Commit, seq: number, fresh: FollowUp[]): void {
  const row = rowBySeq(commit.db, seq);
  const kept = [...followUpsOf(row), ...fresh].slice(0, MAX_FOLLOW_UPS);
  commit.db.run('UPDATE ns_operations SET follow_ups = ? WHERE seq = ?', JSON.stringify(kept), seq);
  if (!isLive(row)) followEnding(commit, seq, fresh);
}

export function followEnding(commit: Commit, seq: number, only?: FollowUp[]): void {
  const row = rowBySeq(commit.db, seq);
  const due = (only ?? followUpsOf(row)).filter(({ line }) => line === undefined || !isBlocking(row));
  acceptFollowUps(commit, row, due);
}

export function followFailure(commit: Commit, seq: number): void {
  const { db, now } = commit;
  const sql = 'SELECT text FROM ns_notes WHERE board = ? AND name = ? AND until > ?';
  const record = db.one<{ text: string }>(sql, FAILURES_RECORDS, FAILURES_RECORDS, now);
  if (!record) return;
  const followUp = JSON.parse(record.text) as FailureFollowUp;
  const row = rowBySeq(db, seq);
  const to = JSON.stringify({ tenant: row.tenant, task: row.task });
  if (row.task !== followUp.task) acceptFollowUps(commit, row, [{ ...followUp, to, withResult: false }]);
}

/** Drops the line follow-ups of an operation that leaves its stream. A blocking failure's are accepted first. */
export function leaveLine(commit: Commit, seq: number): void {
  const row = rowBySeq(commit.db, seq);
  const inLine = followUpsOf(row).filter(({ line }) => line !== undefined);
  if (inLine.length === 0) return;
  if (isBlocking(row)) acceptFollowUps(commit, row, inLine);
  const others = followUpsOf(row).filter(({ line }) => line === undefined);
  commit.db.run('UPDATE ns_operations SET follow_ups = ? WHERE seq = ?', JSON.stringify(others), seq);
}

function acceptFollowUps(commit: Commit, cause: OperationRow, due: FollowUp[]): void {
  for (const { tenant, task, to, terms, withResult, line } of due) {
    const input = `{"to":${to},"cause":${describeCause(commit, cause.seq, withResult)}}`;
    const submission = { id: randomId(), tenant, task, input, terms, priority: 0 };
    if (line === undefined || !joinLine(commit, submission, line, cause)) insertOperation(commit, submission, 'direct');
    commit.followedUp = true;
  }
}

/** Accepts a follow-up into its line. False if its cause has no position, or the line's sender refuses that number. */
function joinLine(commit: Commit, followUp: Submission, line: string, { stream, position }: OperationRow): boolean {
  const { db, now } = commit;
  const known = findSender(db, followUp.tenant, line);
  if (position === null || findNumber(db, known, position)) return false;
  const submission = {
    ...followUp,
    sender: { name: line, number: position, gapTimeoutMs: LINE_PATIENCE_MS },
    order: { stream: line, serial: true, block: false },
  };
  const row = rowBySeq(db, insertOperation(commit, submission, 'indirect'));
  if (standing(known, position) === 'early') waitFor(commit, row, 'sender');
  else admit(commit, row);
  bindNumber(commit, submission, known, row.seq);

  const { sender, through } = findSender(db, followUp.tenant, line);
  const awaited = db.one<{ position: number }>(FIRST_IN_LINE, stream, through, line)?.position;
  db.run(END_HOLD, { now, sender, through, awaited: awaited ?? Number.MAX_SAFE_INTEGER });
  return true;
}

/** The first open position whose operation has a follow-up in the line. */
const FIRST_IN_LINE = `
  SELECT e.position FROM (
    SELECT position, seq FROM ns_entries INDEXED BY ns_entries_open
    WHERE stream = ? AND open AND position > ? ORDER BY position LIMIT ${LINE_LOOKAHEAD}) e
  CROSS JOIN ns_operations o USING (seq)
  WHERE EXISTS (SELECT 1 FROM json_each(o.follow_ups) WHERE value ->> 'line' = ?) LIMIT 1`;

/** Times out the highest held number below `awaited`, so that the next sweep lets in all the numbers up to it. */
const END_HOLD = `
  UPDATE ns_numbers SET held_until = @now WHERE sender = @sender AND number = (
    SELECT max(number) FROM ns_numbers WHERE sender = @sender AND number > @through AND number < @awaited)`;

function describeCause({ db }: Commit, seq: number, withResult: boolean): string {
  const { error, result, ...fields } = db.only<{ error: string | null; result: string | null }>(
    `SELECT id, status, attempt, position, created_at AS createdAt, started_at AS startedAt, finished_at AS finishedAt,
       kept_until AS keptUntil, error, iif(?, result, NULL) AS result FROM ns_operations WHERE seq = ?`,
    withResult ? 1 : 0,
    seq,
  );
  return `${JSON.stringify(fields).slice(0, -1)},"error":${error},"result":${result}}`;
}
