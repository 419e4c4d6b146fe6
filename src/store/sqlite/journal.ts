/** Writing to a journal. */
import type { NewEntry } from '../store.js';
import type { Commit } from './commit.js';
import type { JournalRow } from './rows.js';
import { wakeForNews } from './suspension.js';

export function createJournal({ db }: Commit, seq: number): JournalRow {
  db.run('UPDATE ns_operations SET has_journal = 1 WHERE seq = ?', seq);
  return db.only<JournalRow>('INSERT INTO ns_journals (seq) VALUES (?) RETURNING *', seq);
}

export function hasTakenName({ db }: Commit, { journal }: JournalRow, entries: NewEntry[]): boolean {
  const sql = 'SELECT 1 FROM ns_journal_entries WHERE journal = ? AND name = ?';
  return entries.some(({ name, replaces }) => name !== undefined && !replaces && db.one(sql, journal, name));
}

/** Returns the last entry's position. `lastNews` is the index of the last entry that is news, if one is. */
export function addEntries(commit: Commit, head: JournalRow, entries: NewEntry[], lastNews?: number): number {
  const { db, now } = commit;
  const { journal, seq, last } = head;
  for (const { name, replaces } of entries)
    if (replaces) db.run('DELETE FROM ns_journal_entries WHERE journal = ? AND name = ?', journal, name);
  db.runFor(
    'INSERT OR FAIL INTO ns_journal_entries (journal, at, position, name, text) SELECT ?, ?, * FROM (ROWS)',
    [journal, now],
    entries.map(({ name, text }, index) => [last + index + 1, name, text]),
  );
  const news = lastNews === undefined ? head.news : last + lastNews + 1;
  db.run('UPDATE ns_journals SET last = ?, news = ? WHERE journal = ?', last + entries.length, news, journal);
  if (lastNews !== undefined) wakeForNews(commit, seq, news);
  return last + entries.length;
}
