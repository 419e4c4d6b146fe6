/**
 * Each filter has an index that holds its matches. A page looks through a window of one of them: the one in which
 * `LIST_WINDOW` operations reach farthest, and so the narrowest just there.
 */
import type { EngineListQuery } from '../engine.js';
import { type Hold, LIST_WINDOW, type OperationRecord, type Page } from '../store.js';
import type { Connection } from './connection.js';
import { type Run, type Source, sourcesFor } from './list-sources.js';
import { RECORD_COLUMNS, type RecordRow, toRecord, WITH_LEASE } from './reads.js';
import { type Bounds, boundsOf } from './time-span.js';

/** The parameters of a page's statements. */
type Search = EngineListQuery & Bounds;

/** The least that a window takes of each of its runs, however many they are. */
const LEAST_OF_RUN = 200;

export function list(db: Connection, query: EngineListQuery): Page {
  const { limit, cursor, oldestFirst } = query;
  const { above, below } = boundsOf(db, query);
  const rest: Search = oldestFirst
    ? { ...query, above: Math.max(above, cursor), below }
    : { ...query, above, below: Math.min(below, cursor) };
  const { source, edge } = widestWindow(db, rest);
  const window = edge === undefined ? rest : oldestFirst ? { ...rest, below: edge + 1 } : { ...rest, above: edge - 1 };

  const matches = source.flatMap((run) => findMatches(db, run, window)).sort((a, b) => (oldestFirst ? a - b : b - a));
  const operations = readListed(db, matches.slice(0, limit));
  const next = matches.length > limit ? matches[limit - 1] : edge;
  return next === undefined ? { operations } : { operations, next: String(next) };
}

/** `edge` is the last number in the window. It is unset if the window holds all that is left. */
function widestWindow(db: Connection, search: Search): { source: Source; edge?: number } {
  const sign = search.oldestFirst ? 1 : -1;
  let widest = { source: [] as Source, reach: Number.NEGATIVE_INFINITY };
  for (const source of sourcesFor(db, search)) {
    const size = Math.max(LEAST_OF_RUN, Math.floor(LIST_WINDOW / source.length));
    const edges = source.flatMap((run) => findEdge(db, run, search, size) ?? []);
    if (edges.length === 0) return { source };
    const reach = Math.min(...edges.map((edge) => sign * edge));
    if (reach > widest.reach) widest = { source, reach };
  }
  return { source: widest.source, edge: sign * widest.reach };
}

function inOrder({ oldestFirst }: Search): string {
  return `w.seq > @above AND w.seq < @below ORDER BY w.seq ${oldestFirst ? 'ASC' : 'DESC'}`;
}

function findEdge(db: Connection, run: Run, search: Search, size: number): number | undefined {
  const sql = `SELECT w.seq FROM ${run.from} AND ${inOrder(search)} LIMIT 1 OFFSET @size - 1`;
  return db.one<{ seq: number }>(sql, { ...search, task: run.task ?? search.task, size })?.seq;
}

const IS_LEASED = 'EXISTS (SELECT 1 FROM ns_leases l WHERE l.seq = o.seq AND NOT l.canceled)';
const CONDITIONS = {
  tenant: 'o.tenant = @tenant',
  task: 'o.task = @task',
  status: `iif(o.status = 'queued' AND @status IN ('queued', 'running') AND ${IS_LEASED}, 'running', o.status) = @status`,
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
  const from = run.from.replace(' WHERE ', ' CROSS JOIN ns_operations o NOT INDEXED ON o.seq = w.seq WHERE ');
  const sql = `SELECT w.seq FROM ${from} ${conditions.join(' ')} AND ${inOrder(search)} LIMIT @limit + 1`;
  return db.all<{ seq: number }>(sql, { ...search, task: run.task ?? search.task }).map(({ seq }) => seq);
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
