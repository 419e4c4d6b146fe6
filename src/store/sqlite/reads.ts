/** Reading operations and their attempts. */
import type { TaskOutlook } from '../engine.js';
import { AHEAD_CAP, type AttemptRecord, type OperationRecord, type Outlook } from '../store.js';
import type { Connection } from './connection.js';
import { readHold } from './read-gates.js';
import { countLeases, type OperationRow, rowById } from './rows.js';

const STATUS = `iif(l.seq IS NULL, o.status, 'running')`;
export const WITH_LEASE = 'LEFT JOIN ns_active_leases l ON l.seq = o.seq AND NOT l.canceled';
const SUSPENSION = `
  SELECT json_array(s.waits_for, wake_at, coalesce(last, 0), s.progress)
  FROM ns_suspensions s LEFT JOIN ns_journals USING (seq) WHERE s.seq = o.seq`;
export const RECORD_COLUMNS: string = `
  o.id, tenant, o.task, ${STATUS} AS status, policy, coalesce(l.attempt, o.attempt) AS attempt, created_at AS createdAt,
  coalesce(l.started_at, o.started_at) AS startedAt, finished_at AS finishedAt, kept_until AS keptUntil, error,
  coalesce(progress, last_progress) AS progress, entries_at_cancel AS entriesAtCancel, tags,
  coalesce(l.fence, o.fence) AS fence, files, position, parent, folders,
  iif(o.status = 'running', (${SUSPENSION}), NULL) AS suspension`;

/** A row of `RECORD_COLUMNS`. These are JSON text. */
export interface RecordRow {
  tags: string | null;
  folders: string | null;
  suspension: string | null;
}

export function toRecord({ tags, folders, suspension, ...columns }: RecordRow): OperationRecord {
  const record = withoutNulls<OperationRecord>(columns);
  if (tags !== null) record.tags = JSON.parse(tags);
  if (folders !== null) record.folders = JSON.parse(folders);
  if (suspension !== null) {
    const [waitsFor, wakeAt, entries, progress] = JSON.parse(suspension);
    record.suspended = withoutNulls({ waitsFor, wakeAt, entries });
    if (progress !== null) record.progress = progress;
  }
  return record;
}

/** SQL's nulls become absent fields. */
export function withoutNulls<Shape>(row: object): Shape {
  const shape: Record<string, unknown> = {};
  for (const [name, value] of Object.entries(row)) if (value !== null) shape[name] = value;
  return shape as Shape;
}

const BY_ID = `
  SELECT ${RECORD_COLUMNS}, iif(?, input, NULL) AS input, iif(?, result, NULL) AS result
  FROM ns_operations o ${WITH_LEASE} WHERE o.id = ?`;

type Include = { input?: boolean; result?: boolean };

export function readWithoutOutlook(db: Connection, id: string, include: Include = {}): OperationRecord | undefined {
  const row = db.one<RecordRow>(BY_ID, include.input ? 1 : 0, include.result ? 1 : 0, id);
  return row && toRecord(row);
}

export function readOperation(db: Connection, id: string, now: number, include?: Include): OperationRecord | undefined {
  const record = readWithoutOutlook(db, id, include);
  if (!record || record.suspended) return record;
  if (record.status === 'running') record.outlook = { now, ahead: 0, ...readTaskOutlook(db, record.task) };
  if (record.status === 'queued') {
    record.outlook = {
      now,
      ...readPlace(db, rowById(db, id) as OperationRow, now),
      ...readTaskOutlook(db, record.task),
    };
  }
  return record;
}

export function readTaskOutlook(db: Connection, task: string): TaskOutlook {
  const known = db.one<object>(
    'SELECT mean_run_ms AS meanRunMs, nullif(paused, 0) AS paused FROM ns_tasks WHERE task = ?',
    task,
  );
  const { meanRunMs, paused } = withoutNulls<TaskOutlook>(known ?? {});
  return { running: countLeases(db, task), meanRunMs, paused: paused && true };
}

const AHEAD = `
  SELECT count(*) AS ahead
  FROM (SELECT 1 FROM ns_queue WHERE task = ? AND tenant = ? AND (rank, turn) < (?, ?) LIMIT ?)`;
const STREAM_MOVES = `
  SELECT 1 FROM ns_entries e CROSS JOIN ns_operations o USING (seq)
  WHERE e.stream = @stream AND e.position = @head AND o.waits_for IS NULL AND NOT EXISTS (
    SELECT 1 FROM ns_operations INDEXED BY ns_operations_blocking
    WHERE status = 'failed' AND block AND position IS NOT NULL AND stream = @stream AND position < @position)`;

function readPlace(db: Connection, row: OperationRow, now: number): Omit<Outlook, 'now' | keyof TaskOutlook> {
  const delayed = row.not_before !== null && (row.not_before > now || row.waits_for === 'delay');
  const notBefore = delayed ? (row.not_before ?? undefined) : undefined;
  switch (row.waits_for) {
    case null:
      return db.only<{ ahead: number }>(AHEAD, row.task, row.tenant, -row.priority, row.turn, AHEAD_CAP);
    case 'stream': {
      const head = firstOpenPosition(db, row.stream) ?? 0;
      const ahead = Math.min((row.position ?? 0) - head, AHEAD_CAP);
      const moves = db.one(STREAM_MOVES, { stream: row.stream, head, position: row.position });
      return { ahead, waitsFor: 'stream', notBefore, streamMoves: moves ? true : undefined };
    }
    case 'gate':
      return readHold(db, row);
    case 'lease':
    case 'wake':
      return { ahead: 0, notBefore };
    default:
      return { ahead: 0, waitsFor: row.waits_for, notBefore };
  }
}

export function firstOpenPosition(db: Connection, stream: number | null): number | undefined {
  const sql =
    'SELECT position FROM ns_entries INDEXED BY ns_entries_open WHERE stream = ? AND open ORDER BY position LIMIT 1';
  return db.one<{ position: number }>(sql, stream)?.position;
}

export function readEnded(db: Connection, ids: string[]): string[] {
  const rows = db.all<{ value: string }>(
    `SELECT value FROM json_each(?)
     WHERE coalesce((SELECT status FROM ns_operations INDEXED BY ns_operations_id WHERE id = value), '')
       NOT IN ('queued', 'running')`,
    JSON.stringify(ids),
  );
  return rows.map((row) => row.value);
}

export function readAttempts(db: Connection, id: string): AttemptRecord[] {
  const rows = db.all<object>(
    `SELECT attempt, worker, started_at AS startedAt, finished_at AS finishedAt, error FROM ns_attempts WHERE seq = @seq
     UNION ALL SELECT attempt, worker, started_at, finished_at, NULL FROM ns_operations WHERE seq = @seq AND status = 'succeeded'
     UNION ALL SELECT attempt, worker, started_at, NULL, NULL FROM ns_active_leases WHERE seq = @seq AND NOT canceled
     ORDER BY attempt`,
    { seq: rowById(db, id)?.seq ?? null },
  );
  return rows.map((row) => withoutNulls<AttemptRecord>(row));
}
