import { AHEAD_CAP, type GateName, type HoldingGate, type Outlook } from '../store.js';
import type { Connection } from './connection.js';
import type { GateRow } from './gate-records.js';
import type { OperationRow } from './rows.js';

const AHEAD = 'SELECT count(*) AS ahead FROM (SELECT 1 FROM ns_held WHERE gate = ? AND (rank, turn) < (?, ?) LIMIT ?)';

/** For an operation that a gate holds. */
export function readHold(db: Connection, row: OperationRow): Pick<Outlook, 'ahead' | 'waitsFor' | 'gate'> {
  const { ahead } = db.only<{ ahead: number }>(AHEAD, row.held_at, -row.priority, row.turn, AHEAD_CAP);
  const gate = db.only<GateRow>('SELECT * FROM ns_gates WHERE gate = ?', row.held_at);
  return { ahead, waitsFor: 'gate', gate: describeGate(db, gate) };
}

export function describeGate(db: Connection, { gate, name, width, per_ms }: GateRow): HoldingGate {
  if (per_ms === null) return { name, width };
  const first = db.one<object>(
    'SELECT frees_at AS freesAt FROM ns_spent WHERE gate = ? ORDER BY frees_at LIMIT 1',
    gate,
  );
  return { name, width, perMs: per_ms, ...first };
}

/** A canceled attempt's operation may have been removed, and then only its lease has the id. */
const HOLDERS = `
  SELECT coalesce(o.id, l.id) AS id FROM ns_gates g CROSS JOIN ns_places p USING (gate)
  LEFT JOIN ns_operations o ON o.seq = p.seq LEFT JOIN ns_active_leases l ON l.seq = p.seq
  WHERE g.task = ? AND g.tenant = ? AND name = ? LIMIT ${AHEAD_CAP}`;

export function readHolders(db: Connection, { task, tenant, name }: GateName): string[] {
  return db.all<{ id: string }>(HOLDERS, task, tenant, name).map(({ id }) => id);
}
