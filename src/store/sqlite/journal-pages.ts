import type { Entry, JournalPage, JournalRange } from '../store.js';

/** Takes entries from `later` until the page is full. `last` is the position of the journal's last entry. */
export function pageOf(later: Iterable<Entry>, range: JournalRange, last: number, now: number): JournalPage {
  const entries: Entry[] = [];
  let bytes = 0;
  for (const entry of later) {
    entries.push(entry);
    bytes += Buffer.byteLength(entry.text);
    if (entries.length >= range.limit || bytes >= range.maxBytes) return { entries, more: entry.position < last, now };
  }
  return { entries, more: false, now };
}
