import type { EngineListQuery } from '../engine.js';
import type { Hold, OperationRecord, Page } from '../store.js';
import type { Connection } from './connection.js';
import type { Run } from './list-sources.js';
import { chooseWindow, directionOf, IN_BOUNDS, type Search } from './list-window.js';
import { RECORD_COLUMNS, type RecordRow, toRecord, WITH_LEASE } from './reads.js';
import { boundsOf } from './time-span.js';

export function list(db: Connection, query: EngineListQuery): Page {
  const { limit, cursor, oldestFirst } = query;
  const search: Search = { ...query, ...boundsOf(db, query) };
  if (oldestFirst) search.above = Math.max(search.above, cursor);
  else search.below = Math.min(search.below, cursor);

  const { source, reach } = chooseWindow(db, search);
  const edge = oldestFirst ? search.above + reach : search.below - reach;
  if (oldestFirst) search.below = Math.min(search.below, edge + 1);
  else search.above = Math.max(search.above, edge - 1);

  const matches = source.flatMap((run) => findMatches(db, run, search)).sort((a, b) => (oldestFirst ? a - b : b - a));
  const operations = readListed(db, matches.slice(0, limit));
  const next = matches.length > limit ? matches[limit - 1] : edge;
  return Number.isFinite(next) ? { operations, next: String(next) } : { operations };
}

const IS_LEASED = 'EXISTS (SELECT 1 FROM ns_active_leases l WHERE l.seq = o.seq AND NOT l.canceled)';
const CONDITIONS = {
  tenant: 'o.tenant = @tenant',
  task: 'o.task = @task',
  status: `iif(o.status = 'queued' AND @status IN ('queued', 'running') AND ${IS_LEASED}, 'running', o.status) = @status`,
  suspended: `(o.status = 'running') = @suspended`,
  idEndsWith: 'substr(o.id, -length(@idEndsWith)) = @idEndsWith',
  code: 'o.code = @code',
  since: 'o.created_at >= @since',
  until: 'o.created_at < @until',
  parent: 'o.parent = @parent',
  tag: 'EXISTS (SELECT 1 FROM ns_tagged t WHERE t.tag = @tag AND t.seq = o.seq)',
};
const FILTERS = Object.keys(CONDITIONS) as (keyof typeof CONDITIONS)[];

/** One more than the limit, which tells whether there is another page. */
function findMatches(db: Connection, run: Run, search: Search): number[] {
  const conditions = FILTERS.filter((name) => search[name] !== undefined).map((name) => `AND ${CONDITIONS[name]}`);
  const sql = `SELECT w.seq FROM ${run.table} CROSS JOIN ns_operations o NOT INDEXED ON o.seq = w.seq
    WHERE ${run.where} AND ${IN_BOUNDS} ${conditions.join(' ')} ORDER BY w.seq ${directionOf(search)} LIMIT @limit + 1`;
  const values = { ...search, task: run.task ?? search.task, suspended: Number(search.suspended) };
  return db.all<{ seq: number }>(sql, values).map(({ seq }) => seq);
}

const LISTED = `
  SELECT ${RECORD_COLUMNS},
    iif(o.status = 'queued' AND o.waits_for <> 'lease', o.waits_for, NULL) AS waitsFor,
    iif(o.waits_for = 'gate', (SELECT name FROM ns_gates WHERE gate = held_at), NULL) AS gate
  FROM (SELECT key AS place, value AS listed FROM json_each(?)) CROSS JOIN ns_operations o ON o.seq = listed ${WITH_LEASE}
  ORDER BY place`;

function readListed(db: Connection, seqs: number[]): OperationRecord[] {
  if (seqs.length === 0) return [];
  const rows = db.all<RecordRow & { waitsFor: Hold | null; gate: string | null }>(LISTED, JSON.stringify(seqs));
  return rows.map(({ waitsFor, gate, ...row }) => {
    const record = toRecord(row);
    if (waitsFor !== null) record.hold = gate === null ? { waitsFor } : { waitsFor, gate };
    return record;
  });
}
