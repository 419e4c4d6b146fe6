/** The arguments and the answer of `read_journals`, which are shaped so that an empty page costs almost nothing. */
import type { Entry, JournalPage, JournalRange } from '../store.js';

/** The place among the ranges, from 1, whether there is more, and the entries. */
type PageRow = [number, boolean, Entry[]];

export function rangeColumns(ranges: JournalRange[]): unknown[][] {
  const numbers = (['after', 'limit', 'maxBytes'] as const).map((field) =>
    ranges.map((range) => Math.min(range[field], Number.MAX_SAFE_INTEGER)),
  );
  return [ranges.map(({ id }) => id), ranges.map(({ journal }) => journal), ...numbers];
}

export function toPages(count: number, rows: unknown[]): JournalPage[] {
  const [now, ...found] = rows as [number, ...PageRow[]];
  const pages = Array.from({ length: count }, (): JournalPage => ({ entries: [], more: false, now }));
  for (const [place, more, entries] of found) pages[place - 1] = { entries, more, now };
  return pages;
}
