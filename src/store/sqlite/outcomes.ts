/** What the end of an operation means for its own journal, and for the groups that await it. */
import { type ChildOutcome, ENDED_ENTRY, type NewEntry } from '../store.js';
import type { Commit } from './commit.js';
import type { Connection } from './connection.js';
import { closeGroupsOf, type GroupRow, groupById, type PendingRow, saveGroup } from './groups.js';
import { fillWidth } from './held-children.js';
import { addEntries } from './journal.js';
import { type JournalRow, journalOf } from './rows.js';

/** How an operation ended. `text` is its result or its error. */
export interface Ending {
  seq: number;
  id: string;
  status: ChildOutcome['status'];
  text: string;
  hasFiles?: boolean;
}

/** An outcome for one group, which counts it as pending until it is delivered. */
export interface Delivery extends Pick<PendingRow, 'group_id' | 'item' | 'held'> {
  ending: Ending;
}

export function endingOf(db: Connection, seq: number): Ending {
  const { has_files, ...ending } = db.only<Ending & { has_files: number }>(
    `SELECT seq, id, status, coalesce(result, error) AS text, files IS NOT NULL AS has_files
     FROM ns_operations WHERE seq = ?`,
    seq,
  );
  return { ...ending, hasFiles: has_files === 1 };
}

/** For an operation that has a journal, and has failed or been canceled. */
export function endJournal(commit: Commit, seq: number): void {
  addEntries(commit, journalOf(commit.db, seq) as JournalRow, [{ text: ENDED_ENTRY }]);
  closeGroupsOf(commit, seq);
}

/** The rows come as one JSON text, which the driver returns much faster than many separate cells. */
const PENDING_OF_EACH = `
  SELECT json_group_array(json_array(key, joined, group_id, item, held)) AS rows
  FROM json_each(?) CROSS JOIN ns_pending ON seq = value`;

/** Gives each ending to every group in which its operation is pending. */
export function reportEndings(commit: Commit, endings: Ending[]): void {
  if (endings.length === 0) return;
  const { db } = commit;
  const seqs = JSON.stringify(endings.map(({ seq }) => seq));
  const rows: [at: number, joined: number, group: number, item: number, held: number][] = JSON.parse(
    db.only<{ rows: string }>(PENDING_OF_EACH, seqs).rows,
  );
  db.run('DELETE FROM ns_pending WHERE seq IN (SELECT value FROM json_each(?))', seqs);
  rows.sort((a, b) => a[0] - b[0] || a[1] - b[1]);
  deliver(
    commit,
    rows.map(([at, , group_id, item, held]) => ({ group_id, item, held, ending: endings[at] as Ending })),
  );
}

/** What one call of `deliver` adds to a journal. */
interface Additions {
  entries: NewEntry[];
  lastNews?: number;
  withFiles: [seq: number][];
}

/** Writes each group and each journal once, however many outcomes they get. */
export function deliver(commit: Commit, deliveries: Delivery[]): void {
  const groups = new Map<number, GroupRow>();
  const journals = new Map<number, Additions>();
  for (const { group_id, item, held, ending } of deliveries) {
    const group = groups.get(group_id) ?? groupById(commit.db, group_id);
    groups.set(group_id, group);
    group.pending--;
    group.held -= held;
    if (group.fails_fast && !group.closed && ending.status !== 'succeeded') {
      group.closed = 1;
      commit.closedGroups ||= group.pending > 0;
    }

    const additions = journals.get(group.journal) ?? { entries: [], withFiles: [] };
    journals.set(group.journal, additions);
    if (group.pending === 0) additions.lastNews = additions.entries.length;
    additions.entries.push({ text: describeOutcome(group.name, item, ending) });
    if (ending.hasFiles) additions.withFiles.push([ending.seq]);
  }
  for (const group of groups.values()) {
    if (!group.closed) fillWidth(commit, group);
    saveGroup(commit, group);
  }
  for (const [journal, additions] of journals) addOutcomes(commit, journal, additions);
}

function addOutcomes(commit: Commit, journal: number, { entries, lastNews, withFiles }: Additions): void {
  const head = commit.db.one<JournalRow>('SELECT * FROM ns_journals WHERE journal = ? AND seq IS NOT NULL', journal);
  if (!head) return;
  addEntries(commit, head, entries, lastNews);
  commit.db.runFor('INSERT OR IGNORE INTO ns_needed_files SELECT ?, * FROM (ROWS)', [journal], withFiles);
}

/** The JSON of a `ChildOutcome`. The result or error is spliced in, so that it stays byte for byte. */
function describeOutcome(group: string, index: number, { id, status, text, hasFiles }: Ending): string {
  const fields: ChildOutcome = { group, index, id, status, hasFiles: hasFiles || undefined };
  return `${JSON.stringify(fields).slice(0, -1)},"${status === 'succeeded' ? 'result' : 'error'}":${text}}`;
}
