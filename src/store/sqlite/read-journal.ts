import type { Entry, JournalPage, JournalQuery } from '../store.js';
import type { Connection } from './connection.js';
import type { JournalRow } from './rows.js';

const JOURNAL_BY_ID = 'SELECT j.* FROM ns_operations CROSS JOIN ns_journals j USING (seq) WHERE id = ?';
const NAMED = `
  SELECT position, at, text FROM json_each(?) CROSS JOIN ns_journal_entries INDEXED BY ns_journal_entries_named
  WHERE journal = ? AND name = value`;
const AFTER = 'SELECT position, at, text FROM ns_journal_entries WHERE journal = ? AND position > ? ORDER BY position';

export function readJournal(db: Connection, query: JournalQuery, now: number): JournalPage {
  const head = db.one<JournalRow>(JOURNAL_BY_ID, query.id);
  if (!head) return { entries: [], more: false, now };
  if (query.names) {
    const named = db.all<Entry>(NAMED, JSON.stringify([...new Set(query.names)]), head.journal);
    return { entries: named.sort((a, b) => a.position - b.position), more: false, now };
  }

  const entries: Entry[] = [];
  let bytes = 0;
  for (const entry of db.each<Entry>(AFTER, head.journal, query.after)) {
    entries.push(entry);
    bytes += Buffer.byteLength(entry.text);
    if (entries.length >= query.limit || bytes >= query.maxBytes)
      return { entries, more: entry.position < head.last, now };
  }
  return { entries, more: false, now };
}
