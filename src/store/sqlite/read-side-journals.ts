/** Reads side journals. All the readers who are near the ends of their journals share two statements. */
import type { Entry, JournalPage, JournalRange, SideJournal } from '../store.js';
import type { Connection } from './connection.js';
import { pageOf } from './journal-pages.js';
import { IN_SEGMENT, journalNumber, SEGMENT, type SideHead, segmentStart, slotOf } from './side-journals.js';

/** The shared statement cannot stop at a range's `maxBytes`, so it leaves out any text that is longer than this. */
const SHORT_BYTES = 1024;

/** The rows of these two come as one JSON text, which the driver returns much faster than many separate cells. */
const HEADS = `
  SELECT json_group_array(json_array(key, journal, last, segment, previous)) AS rows
  FROM json_each(?) CROSS JOIN ns_operations o INDEXED BY ns_operations_id ON o.id = value
  CROSS JOIN ns_side_journals ON journal = 2 * seq + ?`;
const IN_SLOTS = `
  SELECT json_group_array(json_array(slot, at, iif(octet_length(text) <= ${SHORT_BYTES}, text, NULL))) AS rows
  FROM json_each(?) CROSS JOIN ns_side_entries ON slot = value`;
const AFTER = `
  SELECT first + slot % ${SEGMENT} AS position, at, text FROM ns_side_segments s CROSS JOIN ns_side_entries
  WHERE journal = @journal AND first > @after - ${SEGMENT} AND ${IN_SEGMENT} AND first + slot % ${SEGMENT} > @after
  ORDER BY first, slot`;
const NAMED = `
  SELECT position, at, text FROM json_each(?) CROSS JOIN ns_side_names CROSS JOIN ns_side_entries USING (slot)
  WHERE journal = ? AND name = value ORDER BY position`;

type Slots = Map<number, [slot: number, at: number, text: string | null]>;

export function readSideRanges(db: Connection, ranges: JournalRange[], now: number): JournalPage[] {
  const heads = findHeads(db, ranges);
  const tails = ranges.map(({ after }, at) => heads[at] && slotsAfter(heads[at], after));
  const slots = readSlots(db, tails);
  return ranges.map((range, at) => {
    const [head, tail] = [heads[at], tails[at]];
    if (!head || head.last <= range.after) return { entries: [], more: false, now };
    const { after } = range;
    const later = (tail && entriesIn(slots, tail, after)) ?? db.each<Entry>(AFTER, { journal: head.journal, after });
    return pageOf(later, range, head.last, now);
  });
}

export function readSideNames(db: Connection, id: string, journal: SideJournal, names: string[]): Entry[] {
  const [head] = findHeads(db, [{ id, journal }]);
  return head ? db.all<Entry>(NAMED, JSON.stringify([...new Set(names)]), head.journal) : [];
}

function findHeads(db: Connection, wanted: Pick<JournalRange, 'id' | 'journal'>[]): (SideHead | undefined)[] {
  const heads: (SideHead | undefined)[] = wanted.map(() => undefined);
  for (const name of new Set(wanted.map(({ journal }) => journal))) {
    const ids = JSON.stringify(wanted.map(({ id, journal }) => (journal === name ? id : null)));
    const { rows } = db.only<{ rows: string }>(HEADS, ids, journalNumber(0, name));
    for (const [at, journal, last, segment, previous] of JSON.parse(rows))
      heads[at] = { journal, last, segment, previous };
  }
  return heads;
}

/** The slot of each position after this one. Unset if they reach back beyond the last two segments. */
function slotsAfter({ last, segment, previous }: SideHead, after: number): number[] | undefined {
  const start = segmentStart(last);
  if (after + 1 < Math.max(1, start - SEGMENT)) return undefined;
  const slots: number[] = [];
  for (let position = after + 1; position <= last; position++)
    slots.push(slotOf(position < start ? previous : segment, position));
  return slots;
}

function readSlots(db: Connection, tails: (number[] | undefined)[]): Slots {
  const wanted = new Set<number>();
  for (const tail of tails) for (const slot of tail ?? []) wanted.add(slot);
  const slots: Slots = new Map();
  if (wanted.size === 0) return slots;
  for (const row of JSON.parse(db.only<{ rows: string }>(IN_SLOTS, JSON.stringify([...wanted])).rows))
    slots.set(row[0], row);
  return slots;
}

/** Unset if one of the texts was left out. A slot that is missing had an entry that was replaced. */
function entriesIn(slots: Slots, tail: number[], after: number): Entry[] | undefined {
  const entries: Entry[] = [];
  for (const [index, slot] of tail.entries()) {
    const found = slots.get(slot);
    if (!found) continue;
    const [, at, text] = found;
    if (text === null) return undefined;
    entries.push({ position: after + index + 1, at, text });
  }
  return entries;
}
