/** The indexes from which a list can start. */
import type { EngineListQuery } from '../engine.js';
import type { Connection } from './connection.js';

/** A part of an index that is in the order of `seq`. Its SQL names the table `w`, and may use the query's parameters. */
export interface Run {
  table: string;
  where: string;
  /** Replaces the query's `task`. */
  task?: string;
}

/** Runs that together hold every match of a query, each once. */
export type Source = Run[];

const indexed = (index: string, where: string): Run => ({
  table: `ns_operations w INDEXED BY ns_operations_${index}`,
  where,
});
const withStatus = (status: string): Run => indexed('live', `w.status <> 'succeeded' AND w.status = ${status}`);

/** No index holds the operations that have succeeded, but this one holds most of those that have not. */
export const QUEUED: Source = [withStatus(`'queued'`)];

const EVERYTHING = { table: 'ns_operations w', where: 'true' };
const LANE = indexed('task', 'w.task = @task AND w.tenant = @tenant');
const TASK = [
  indexed('task', `w.task = @task AND w.tenant = 'default'`),
  indexed('tenant', `w.tenant <> 'default' AND w.task = @task`),
];
const PARENT = indexed('parent', 'w.parent IS NOT NULL AND w.parent = @parent');
const TAG = { table: 'ns_tagged w', where: 'w.tag = @tag' };
const TENANTS_TAG = { table: 'ns_tagged w INDEXED BY ns_tagged_tenant', where: 'w.tag = @tag AND w.tenant = @tenant' };
const LEASED = { table: 'ns_active_leases w', where: 'NOT w.canceled' };
const SUSPENDED = { table: 'ns_suspensions w', where: 'true' };
const WITH_CODE = [withStatus(`'failed'`), withStatus(`'canceled'`)];

const TASKS_OF_TENANT = `
  SELECT task FROM ns_tasks t
  WHERE EXISTS (SELECT 1 FROM ns_operations o INDEXED BY ns_operations_task WHERE o.task = t.task AND tenant = ?)`;

/** At least one. */
export function sourcesFor(db: Connection, query: EngineListQuery): Source[] {
  const { tenant, task, status, suspended, code, tag, parent } = query;
  const sources: Source[] = [];
  if (parent !== undefined) sources.push([PARENT]);
  if (tag !== undefined) sources.push([tenant === undefined ? TAG : TENANTS_TAG]);
  if (suspended !== undefined) sources.push([suspended ? SUSPENDED : LEASED]);
  else if (status === 'running') sources.push([LEASED, SUSPENDED]);
  else if (status !== undefined && status !== 'succeeded') sources.push([withStatus('@status')]);
  else if (code !== undefined) sources.push(WITH_CODE);
  if (task !== undefined) sources.push(tenant === undefined ? TASK : [LANE]);
  else if (tenant !== undefined && tag === undefined)
    sources.push(db.all<{ task: string }>(TASKS_OF_TENANT, tenant).map(({ task }) => ({ ...LANE, task })));
  return sources.length > 0 ? sources : [[EVERYTHING]];
}
