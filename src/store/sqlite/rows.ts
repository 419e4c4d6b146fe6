import { hasEnded, type Status } from '../../protocol/wire.js';
import type { Connection } from './connection.js';

/** The columns of an operation that decide where it goes next. */
export interface OperationRow {
  seq: number;
  id: string;
  tenant: string;
  task: string;
  /** A leased operation is `queued` here. `running` means that it is suspended, and waits for `wake`. */
  status: Status;
  /** `sender` lasts until the hold ends, even if the operation ends first. `lease` is its own canceled attempt's. */
  waits_for: 'delay' | 'sender' | 'parent' | 'stream' | 'lease' | 'gate' | 'wake' | null;
  priority: number;
  turn: number | null;
  not_before: number | null;
  finished_at: number | null;
  stream: number | null;
  position: number | null;
  serial: number;
  block: number;
  /** JSON text. */
  follow_ups: string | null;
  has_journal: number;
  awaited: number;
  /** JSON text. */
  gates: string | null;
  held_at: number | null;
  restarts: number;
}

export function isLive({ status }: OperationRow): boolean {
  return !hasEnded(status);
}

/** When an operation came due. */
export const DUE = 'coalesce(not_before, created_at)';

export const SELECT_ROW: string = `
  SELECT seq, id, tenant, task, status, waits_for, priority, turn, not_before, finished_at, stream, position, serial, block,
    follow_ups, has_journal, awaited, gates, held_at, restarts FROM ns_operations`;
const BY_SEQ = `${SELECT_ROW} WHERE seq = ?`;
const BY_ID = `${SELECT_ROW} WHERE id = ?`;

export function rowBySeq(db: Connection, seq: number): OperationRow {
  return db.only<OperationRow>(BY_SEQ, seq);
}

export function rowById(db: Connection, id: string): OperationRow | undefined {
  return db.one<OperationRow>(BY_ID, id);
}

/** What a key or a sender's number is bound to. `seq` is null once its operation has been removed. */
export interface Binding {
  seq: number | null;
  fingerprint: string | null;
}

export interface JournalRow {
  journal: number;
  seq: number;
  /** The positions of its last entry and of its last news. */
  last: number;
  news: number;
}

export function journalOf(db: Connection, seq: number): JournalRow | undefined {
  return db.one<JournalRow>('SELECT * FROM ns_journals WHERE seq = ?', seq);
}

export interface LeaseRow {
  seq: number;
  task: string;
  worker: string;
  attempt: number;
  started_at: number;
  until: number;
  canceled: number;
  stream: number | null;
}

export function leaseOf(db: Connection, seq: number): (LeaseRow & { progress: string | null }) | undefined {
  return db.one('SELECT * FROM ns_active_leases WHERE seq = ?', seq);
}

export function countLeases(db: Connection, task: string): number {
  return db.only<{ n: number }>('SELECT count(*) AS n FROM ns_active_leases WHERE task = ?', task).n;
}
