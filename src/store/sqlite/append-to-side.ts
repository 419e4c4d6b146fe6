/** Appends to side journals. Unnamed entries cost no statement of their own, however many journals they go to. */
import type { Append, Appended, NewEntry } from '../store.js';
import type { Commit } from './commit.js';
import { IN_SEGMENT, journalNumber, type SideHead, segmentStart, slotOf } from './side-journals.js';

/** The rows come as one JSON text, which the driver returns much faster than many separate cells. */
const LEASED_HEADS = `
  SELECT json_group_array(json_array(value, l.id, fence, coalesce(last, 0), coalesce(segment, 0), coalesce(previous, 0))) AS rows
  FROM json_each(?) CROSS JOIN ns_active_leases l ON l.seq = value / 2 LEFT JOIN ns_side_journals ON journal = value
  WHERE NOT canceled`;
const SAVE_HEADS = 'INSERT OR REPLACE INTO ns_side_journals (journal, last, segment, previous) SELECT * FROM (ROWS)';
const DELETE_IF_EMPTY = `
  DELETE FROM ns_side_segments AS s
  WHERE journal = ? AND first = ? AND NOT EXISTS (SELECT 1 FROM ns_side_entries WHERE ${IN_SEGMENT})`;

interface LeasedHead extends SideHead {
  id: string;
  fence: string;
}

interface NamedEntry {
  journal: number;
  position: number;
  slot: number;
}

/** The rows that a write's appends have yet to store or delete. */
interface Changes {
  heads: Set<SideHead>;
  segments: [journal: number, first: number, segment: number][];
  entries: [slot: number, text: string][];
  replaced: NamedEntry[];
}

export function appendToSideJournals(commit: Commit, appends: Append[]): Appended[] {
  if (appends.length === 0) return [];
  // A fence begins with its `seq`.
  const numbers = appends.map(({ fence = '', journal }) => journalNumber(Number.parseInt(fence, 10), journal));
  const heads = findHeads(commit, numbers);
  const changes: Changes = { heads: new Set(), segments: [], entries: [], replaced: [] };
  let hasOutput = false;
  const appended = appends.map(({ id, fence, journal, entries }, at): Appended => {
    const head = heads.get(numbers[at] as number);
    if (!head || head.id !== id || head.fence !== fence) return { kind: 'lost' };
    if (entries.some(({ name, replaces }) => name !== undefined && !replaces && findNamed(commit, head, name)))
      return { kind: 'taken' };
    if (head.last === 0) commit.db.run(`UPDATE ns_operations SET has_${journal} = 1 WHERE id = ?`, id);
    for (const entry of entries) addEntry(commit, head, entry, changes);
    hasOutput ||= journal === 'output';
    return { kind: 'written', position: head.last, at: commit.now };
  });
  save(commit, changes);
  if (hasOutput) commit.db.run('UPDATE ns_store SET outputs = outputs + 1');
  return appended;
}

/** The heads of those journals whose operations have a lease that is not canceled. A new journal's `last` is 0. */
function findHeads({ db }: Commit, numbers: number[]): Map<number, LeasedHead> {
  const heads = new Map<number, LeasedHead>();
  const { rows } = db.only<{ rows: string }>(LEASED_HEADS, JSON.stringify(numbers));
  for (const [journal, id, fence, last, segment, previous] of JSON.parse(rows))
    heads.set(journal, { journal, id, fence, last, segment, previous });
  return heads;
}

function findNamed({ db }: Commit, { journal }: SideHead, name: string): NamedEntry | undefined {
  return db.one('SELECT journal, position, slot FROM ns_side_names WHERE journal = ? AND name = ?', journal, name);
}

function addEntry(commit: Commit, head: SideHead, { name, replaces, text }: NewEntry, changes: Changes): void {
  const position = ++head.last;
  if (position === segmentStart(position)) {
    head.previous = head.segment;
    head.segment = commit.nextNumber();
    changes.segments.push([head.journal, position, head.segment]);
  }
  const slot = slotOf(head.segment, position);
  changes.heads.add(head);
  changes.entries.push([slot, text]);
  if (name === undefined) return;
  const replaced = replaces && findNamed(commit, head, name);
  if (replaced) changes.replaced.push(replaced);
  commit.db.run('INSERT OR REPLACE INTO ns_side_names VALUES (?, ?, ?, ?)', head.journal, name, position, slot);
}

function save({ db, now }: Commit, { heads, segments, entries, replaced }: Changes): void {
  const headRows = [...heads].map(({ journal, last, segment, previous }) => [journal, last, segment, previous]);
  db.runFor(SAVE_HEADS, [], headRows);
  db.runFor('INSERT OR FAIL INTO ns_side_segments SELECT * FROM (ROWS)', [], segments);
  db.runFor('INSERT OR FAIL INTO ns_side_entries (at, slot, text) SELECT ?, * FROM (ROWS)', [now], entries);
  // These go last, because an entry can be replaced in the write that brings it.
  for (const { journal, position, slot } of replaced) {
    db.run('DELETE FROM ns_side_entries WHERE slot = ?', slot);
    db.run(DELETE_IF_EMPTY, journal, segmentStart(position));
  }
}
