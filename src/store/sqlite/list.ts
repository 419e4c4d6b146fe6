import type { EngineListQuery } from '../engine.js';
import { LIST_WINDOW, type Page } from '../store.js';
import type { Connection } from './connection.js';
import { RECORD_COLUMNS, type RecordRow, STATUS, toRecord, WITH_LEASE } from './reads.js';

/** The narrowest index that holds every match, in the order of `seq`. */
function source({ status, code, task, tenant }: EngineListQuery): string {
  const byStatus = `ns_operations INDEXED BY ns_operations_live WHERE status <> 'succeeded' AND status =`;
  if (status === 'running') return '(SELECT seq FROM ns_leases UNION ALL SELECT seq FROM ns_suspensions) WHERE true';
  if (status && status !== 'succeeded') return `${byStatus} @status`;
  if (tenant !== undefined && tenant !== 'default' && code === undefined) {
    return `ns_operations INDEXED BY ns_operations_tenant WHERE tenant <> 'default' AND tenant = @tenant`;
  }
  return task === undefined
    ? 'ns_operations WHERE true'
    : 'ns_operations INDEXED BY ns_operations_task WHERE task = @task';
}

export function list(db: Connection, query: EngineListQuery): Page {
  const { tenant = null, task = null, status = null, code = null, limit, cursor, oldestFirst } = query;
  const [beyond, direction, edge] = oldestFirst ? ['>', 'ASC', 'max'] : ['<', 'DESC', 'min'];
  const values = { tenant, task, status, code, cursor };
  const window = `(SELECT seq FROM ${source(query)} AND seq ${beyond} @cursor ORDER BY seq ${direction} LIMIT ${LIST_WINDOW})`;

  const rows = db.all<RecordRow & { seq: number }>(
    `SELECT o.seq, ${RECORD_COLUMNS} FROM ${window} w CROSS JOIN ns_operations o ON o.seq = w.seq ${WITH_LEASE}
     WHERE (@tenant IS NULL OR tenant = @tenant) AND (@task IS NULL OR o.task = @task)
       AND (@status IS NULL OR ${STATUS} = @status) AND (@code IS NULL OR code = @code)
     ORDER BY w.seq ${direction} LIMIT @limit`,
    { ...values, limit: limit + 1 },
  );
  const operations = rows.slice(0, limit).map(({ seq: _, ...record }) => toRecord(record));
  if (rows.length > limit) return { operations, next: String(rows[limit - 1]?.seq) };

  const seen = db.only<{ size: number; edge: number }>(
    `SELECT count(*) AS size, ${edge}(seq) AS edge FROM ${window}`,
    values,
  );
  return seen.size < LIST_WINDOW ? { operations } : { operations, next: String(seen.edge) };
}
