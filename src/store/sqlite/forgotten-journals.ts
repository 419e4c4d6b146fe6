/** A journal that is removed or forgotten leaves its operation at once. What belongs to it is deleted in batches. */
import type { Commit } from './commit.js';
import type { Connection } from './connection.js';

/** A journal with no more rows than this is deleted in the commit that forgets it. */
const ROWS_AT_ONCE = 100;
/** Deleting a row costs far less than the other work of a sweep, which therefore deletes at least this many. */
const ROWS_PER_SWEEP = 1000;

export const FORGOTTEN_JOURNALS = 'ns_journals WHERE seq IS NULL';

/** For an operation that has ended, whose groups are therefore closed. */
export function forgetJournal({ db }: Commit, seq: number): void {
  db.run('UPDATE ns_operations SET has_journal = 0 WHERE seq = ?', seq);
  const sql = 'UPDATE ns_journals SET seq = NULL WHERE seq = ? RETURNING journal';
  deleteRows(db, db.only<{ journal: number }>(sql, seq).journal, ROWS_AT_ONCE);
}

/** True while a parent's journal refers to the operation's files. */
export function hasNeededFiles(db: Connection, seq: number): boolean {
  const sql = `SELECT 1 FROM ns_needed_files n CROSS JOIN ns_journals j USING (journal)
    WHERE n.seq = ? AND j.seq IS NOT NULL`;
  return db.one(sql, seq) !== undefined;
}

export function clearForgottenJournals(commit: Commit, limit: number): void {
  const { db } = commit;
  let children = limit;
  let rows = Math.max(limit, ROWS_PER_SWEEP);
  for (const { journal } of db.all<{ journal: number }>(`SELECT journal FROM ${FORGOTTEN_JOURNALS} LIMIT ?`, rows)) {
    children -= releaseFiles(commit, journal, children);
    rows -= deleteRows(db, journal, rows);
    if (rows === 0) return;
  }
}

/** Returns how many children it let go. One that a sweep has passed over is due again, unless another parent needs it. */
function releaseFiles({ db, now }: Commit, journal: number, limit: number): number {
  const children = db.all<{ seq: number }>('SELECT seq FROM ns_needed_files WHERE journal = ? LIMIT ?', journal, limit);
  for (const { seq } of children) {
    db.run('DELETE FROM ns_needed_files WHERE journal = ? AND seq = ?', journal, seq);
    if (!hasNeededFiles(db, seq))
      db.run('UPDATE ns_operations SET kept_until = ? WHERE seq = ? AND kept_until IS NULL', now, seq);
  }
  return children.length;
}

/** Returns how many entries and groups it deleted. The journal's own row goes last, since its number may be used again. */
function deleteRows(db: Connection, journal: number, limit: number): number {
  const entries = db.run(
    'DELETE FROM ns_journal_entries WHERE rowid IN (SELECT rowid FROM ns_journal_entries WHERE journal = ? LIMIT ?)',
    journal,
    limit,
  );
  const groups = db.run(
    'DELETE FROM ns_groups WHERE group_id IN (SELECT group_id FROM ns_groups WHERE journal = ? AND pending = 0 LIMIT ?)',
    journal,
    limit - entries,
  );
  db.run(
    `DELETE FROM ns_journals WHERE journal = @journal AND NOT EXISTS (
       SELECT 1 FROM ns_journal_entries WHERE journal = @journal
       UNION ALL SELECT 1 FROM ns_groups WHERE journal = @journal
       UNION ALL SELECT 1 FROM ns_needed_files WHERE journal = @journal)`,
    { journal },
  );
  return entries + groups;
}
