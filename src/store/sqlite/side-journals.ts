/**
 * How side journals are laid out, and how they are removed.
 *
 * One commit may add an entry to each of a thousand outputs. Were entries kept in the order of their journals, it would
 * write a thousand pages. So a journal is cut into *segments* of `SEGMENT` positions, which are numbered as they begin,
 * and an entry's key, its *slot*, is made of its segment and its place there. The ends of all live journals then lie
 * close together, at the end of `side_entries`.
 *
 * `side_journals` has each journal's last position and its last two segments, which is all that a writer or a reader
 * who keeps up needs. `side_segments` has every segment by its `first` position, and `side_names` the named entries.
 */
import type { SideJournal } from '../store.js';
import type { Connection } from './connection.js';

/** This is a stored format. */
export const SEGMENT = 16;

export interface SideHead {
  journal: number;
  last: number;
  segment: number;
  previous: number;
}

/** No `seq` is used twice, so neither is this. */
export function journalNumber(seq: number, journal: SideJournal | undefined): number {
  return 2 * seq + (journal === 'logs' ? 1 : 0);
}

/** The first position of the segment that has this one. */
export function segmentStart(position: number): number {
  return position - ((position - 1) % SEGMENT);
}

export function slotOf(segment: number, position: number): number {
  return segment * SEGMENT + ((position - 1) % SEGMENT);
}

/** SQL for the slots of the segment `s`. */
export const IN_SEGMENT: string = `slot BETWEEN s.segment * ${SEGMENT} AND s.segment * ${SEGMENT} + ${SEGMENT - 1}`;

export const REMOVED_SIDE_JOURNALS = 'ns_side_journals INDEXED BY ns_side_journals_removed WHERE removed';

/** A journal with fewer segments than this is deleted in the commit that removes its operation. */
const SEGMENTS_AT_ONCE = 8;
/** Deleting a segment costs less than the other work of a sweep, which therefore deletes at least this many. */
const SEGMENTS_PER_SWEEP = 500;

export function removeSideJournal(db: Connection, seq: number, name: SideJournal): void {
  const journal = journalNumber(seq, name);
  if (deleteSegments(db, journal, SEGMENTS_AT_ONCE) === SEGMENTS_AT_ONCE)
    db.run('UPDATE ns_side_journals SET removed = 1 WHERE journal = ?', journal);
}

export function clearRemovedSideJournals(db: Connection, limit: number): void {
  let left = Math.max(limit, SEGMENTS_PER_SWEEP);
  for (const { journal } of db.all<SideHead>(`SELECT journal FROM ${REMOVED_SIDE_JOURNALS} LIMIT ?`, left)) {
    left -= deleteSegments(db, journal, left);
    if (left === 0) return;
  }
}

const FIRST_SEGMENTS = 'SELECT * FROM ns_side_segments WHERE journal = @journal ORDER BY first LIMIT @limit';
const DELETE_ENTRIES = `
  DELETE FROM ns_side_entries
  WHERE slot IN (SELECT slot FROM (${FIRST_SEGMENTS}) s CROSS JOIN ns_side_entries WHERE ${IN_SEGMENT})`;
const DELETE_SEGMENTS = `
  DELETE FROM ns_side_segments WHERE journal = @journal AND first IN (SELECT first FROM (${FIRST_SEGMENTS}))`;
const DELETE_NAMES = `
  DELETE FROM ns_side_names WHERE journal = @journal
    AND name IN (SELECT name FROM ns_side_names WHERE journal = @journal LIMIT @limit * ${SEGMENT})`;

/** Returns how many it deleted. If that is less than `limit`, the whole journal has gone, since no name lacks an entry. */
function deleteSegments(db: Connection, journal: number, limit: number): number {
  db.run(DELETE_NAMES, { journal, limit });
  db.run(DELETE_ENTRIES, { journal, limit });
  const deleted = db.run(DELETE_SEGMENTS, { journal, limit });
  if (deleted < limit) db.run('DELETE FROM ns_side_journals WHERE journal = ?', journal);
  return deleted;
}
