/** Reads where the live work is: in which tenants' queues, at which gates, with which workers, and under which parent. */
import type { ChildCounts } from '../../protocol/wire.js';
import { type FullGate, type HeldLease, type LaneCounts, sumChildren, TROUBLE_LIMIT } from '../store.js';
import type { Connection, ReadStep } from './connection.js';
import { withoutNulls } from './reads.js';
import { DUE } from './rows.js';

const LANES = `SELECT task, tenant, queued, ready FROM ns_lanes WHERE queued > 0 ORDER BY queued DESC LIMIT ${TROUBLE_LIMIT}`;
/** `ranks` skips from each priority that the gate holds to the next. */
const GATES = `
  SELECT task, tenant, name, width, per_ms AS perMs, held, (
    WITH RECURSIVE ranks (rank) AS (
      SELECT min(rank) FROM ns_held WHERE gate = g.gate
      UNION ALL SELECT (SELECT min(h.rank) FROM ns_held h WHERE gate = g.gate AND h.rank > r.rank) FROM ranks r WHERE r.rank NOT NULL)
    SELECT min((
      SELECT ${DUE} FROM ns_held h CROSS JOIN ns_operations USING (seq)
      WHERE gate = g.gate AND h.rank = r.rank ORDER BY h.turn LIMIT 1)) FROM ranks r) AS waitingSince
  FROM (SELECT * FROM ns_gates WHERE held > 0 OR taken >= width ORDER BY held DESC LIMIT ${TROUBLE_LIMIT}) g
  ORDER BY held DESC`;

export function readLanes(db: Connection): LaneCounts[] {
  return db.all(LANES);
}

export function readFullGates(db: Connection): FullGate[] {
  return db.all<object>(GATES).map(withoutNulls<FullGate>);
}

const LEASES = `
  SELECT id, task, worker, started_at AS startedAt FROM ns_active_leases
  WHERE NOT canceled AND worker IN (SELECT value FROM json_each(?))`;

export function readLeases(db: Connection, workers: string[]): HeldLease[] {
  return db.all(LEASES, JSON.stringify(workers));
}

/** A suspended operation is stored as running, and a leased one as queued. */
const CHILDREN_AFTER = `
  SELECT CASE WHEN status = 'running' THEN 'waiting'
    WHEN status = 'queued' AND EXISTS (SELECT 1 FROM ns_active_leases l WHERE l.seq = o.seq AND NOT canceled) THEN 'running'
    ELSE status END AS shown, count(*) AS count, max(seq) AS last
  FROM (SELECT seq, status FROM ns_operations INDEXED BY ns_operations_parent
    WHERE parent IS NOT NULL AND parent = ? AND seq > ? ORDER BY seq LIMIT 2000) o
  GROUP BY shown`;

export function countChildren(readStep: ReadStep, parent: string): Promise<ChildCounts['counts']> {
  return sumChildren((after) => readStep((db) => db.all(CHILDREN_AFTER, parent, after)));
}
