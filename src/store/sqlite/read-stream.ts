import type { StreamEntry, StreamPage, StreamQuery } from '../store.js';
import type { Connection } from './connection.js';
import { firstOpenPosition, withoutNulls } from './reads.js';

/** The stream's number, and the last position that can be read. */
export function findStream(
  db: Connection,
  { tenant, stream: name }: Pick<StreamQuery, 'tenant' | 'stream'>,
): { stream: number; readable: number } | undefined {
  const sql = 'SELECT stream, last FROM ns_streams WHERE tenant = ? AND name = ?';
  const found = db.one<{ stream: number; last: number }>(sql, tenant, name);
  return found && { stream: found.stream, readable: (firstOpenPosition(db, found.stream) ?? found.last + 1) - 1 };
}

export function readStream(db: Connection, query: StreamQuery): StreamPage {
  const { after, limit, maxBytes } = query;
  const found = findStream(db, query);
  if (!found) return { entries: [], through: after };
  const { readable } = found;

  const entries: StreamEntry[] = [];
  let bytes = 0;
  const rows = db.each<object>(
    `SELECT e.position, id, coalesce(e.status, o.status) AS status, coalesce(e.error, o.error) AS error,
       iif(e.status IS NULL, result, NULL) AS result
     FROM ns_entries e CROSS JOIN ns_operations o USING (seq)
     WHERE e.stream = ? AND e.position > ? AND e.position <= ? ORDER BY e.position`,
    found.stream,
    after,
    readable,
  );
  for (const row of rows) {
    const entry = withoutNulls<StreamEntry>(row);
    entries.push(entry);
    bytes += Buffer.byteLength(entry.result ?? '');
    if (entries.length >= limit || bytes >= maxBytes) return { entries, through: entry.position };
  }
  return { entries, through: readable };
}
