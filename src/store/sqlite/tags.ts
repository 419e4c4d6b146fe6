/** An operation keeps its tags in its own row, for its record. `tagged` has a row for each, for lists. */
import { MAX_TAGS } from '../store.js';
import type { Connection } from './connection.js';
import type { OperationRow } from './rows.js';

export function indexTags(db: Connection, tenant: string, seqs: number[], tags: string[]): void {
  const rows = tags.flatMap((tag) => seqs.map((seq) => [tag, seq]));
  db.runFor('INSERT OR FAIL INTO ns_tagged (tenant, tag, seq) SELECT ?, * FROM (ROWS)', [tenant], rows);
}

/** Gives an operation the tags that it lacks, as far as it has room. */
export function addTags(db: Connection, { seq, tenant }: OperationRow, given: string[]): void {
  const sql = `SELECT coalesce(tags, '[]') AS tags FROM ns_operations WHERE seq = ?`;
  const kept: string[] = JSON.parse(db.only<{ tags: string }>(sql, seq).tags);
  const fresh = given.filter((tag) => !kept.includes(tag)).slice(0, Math.max(0, MAX_TAGS - kept.length));
  if (fresh.length === 0) return;
  db.run('UPDATE ns_operations SET tags = ? WHERE seq = ?', JSON.stringify([...kept, ...fresh]), seq);
  indexTags(db, tenant, [seq], fresh);
}

/** `tags` is the JSON from the operation's row. */
export function removeTags(db: Connection, seq: number, tags: string): void {
  db.run('DELETE FROM ns_tagged WHERE tag IN (SELECT value FROM json_each(?)) AND seq = ?', tags, seq);
}
