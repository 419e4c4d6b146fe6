import type { Entry, JournalPage, JournalQuery, JournalRange } from '../store.js';
import type { Connection } from './connection.js';
import { pageOf } from './journal-pages.js';
import { readSideNames, readSideRanges } from './read-side-journals.js';
import type { JournalRow } from './rows.js';

const JOURNAL_BY_ID = 'SELECT j.* FROM ns_operations CROSS JOIN ns_journals j USING (seq) WHERE id = ?';
const NAMED = `
  SELECT position, at, text FROM json_each(?) CROSS JOIN ns_journal_entries INDEXED BY ns_journal_entries_named
  WHERE journal = ? AND name = value`;
const AFTER = 'SELECT position, at, text FROM ns_journal_entries WHERE journal = ? AND position > ? ORDER BY position';

export function readJournal(db: Connection, query: JournalQuery, now: number): JournalPage {
  if (!query.journal) return readMainJournal(db, query, now);
  if (query.names) return { entries: readSideNames(db, query.id, query.journal, query.names), more: false, now };
  return readSideRanges(db, [query], now)[0] as JournalPage;
}

export function readJournals(db: Connection, ranges: JournalRange[], now: number): JournalPage[] {
  const side = readSideRanges(
    db,
    ranges.filter(({ journal }) => journal),
    now,
  ).values();
  return ranges.map((range) => (range.journal ? (side.next().value as JournalPage) : readMainJournal(db, range, now)));
}

function readMainJournal(db: Connection, query: JournalQuery, now: number): JournalPage {
  const head = db.one<JournalRow>(JOURNAL_BY_ID, query.id);
  if (!head) return { entries: [], more: false, now };
  if (query.names) {
    const named = db.all<Entry>(NAMED, JSON.stringify([...new Set(query.names)]), head.journal);
    return { entries: named.sort((a, b) => a.position - b.position), more: false, now };
  }
  return pageOf(db.each<Entry>(AFTER, head.journal, query.after), query, head.last, now);
}
