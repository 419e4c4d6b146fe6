/** Compares a store's journals with the model's. */
import { isDeepStrictEqual } from 'node:util';
import { expect } from 'vitest';
import type { Entry, JournalPage, JournalQuery, Store } from '../../src/store/store.js';
import { journalOf, readJournal } from './journals.js';
import type { JournalEntry, Model } from './state.js';
import { JOURNALS } from './steps.js';

export async function compareJournals(store: Store, model: Model, ids: Iterable<string>) {
  const ranges = [...ids].flatMap((id) =>
    JOURNALS.map((journal) => ({ id, journal, after: 0, limit: 10_000, maxBytes: 2 ** 30 })),
  );
  const pages = ranges.length > 0 ? await store.readJournals(ranges) : [];
  for (const [at, range] of ranges.entries()) comparePage(model, range, pages[at]);
}

export async function compareJournalPage(store: Store, model: Model, query: JournalQuery) {
  comparePage(model, query, await store.readJournal(query));
}

function comparePage(model: Model, query: JournalQuery, page: JournalPage) {
  followOrder(journalOf(model.find(query.id), query.journal), page.entries);
  const { entries, more } = readJournal(model, query);
  // How the JSON of an outcome is laid out is the store's choice.
  const comparable = ({ position, at, text }: Entry) => ({ position, at, value: JSON.parse(text) });
  expect(
    { ...page, entries: page.entries.map(comparable) },
    `the ${query.journal ?? 'journal'} of ${query.id}`,
  ).toEqual({
    entries: entries.map(comparable),
    more,
    now: model.now,
  });
}

/** Puts the entries of each batch of endings in the store's order, and takes the store's text for each. */
function followOrder(journal: JournalEntry[], stored: Entry[]) {
  for (const { position, text } of stored) {
    const at = journal.findIndex((entry) => entry.position === position);
    const run = runFrom(journal, at);
    const match = run.find((entry) => isDeepStrictEqual(JSON.parse(entry.text), JSON.parse(text)));
    if (!match) continue;
    const newsFor = run.filter(({ isNews }) => isNews).map(({ group }) => group);
    const reordered = [{ ...match, text, batch: undefined }, ...run.filter((entry) => entry !== match)];
    for (const [offset, entry] of reordered.entries()) {
      const isNews =
        newsFor.includes(entry.group) && reordered.findLast(({ group }) => group === entry.group) === entry;
      journal[at + offset] = { ...entry, position: position + offset, isNews };
    }
  }
}

function runFrom(journal: JournalEntry[], at: number) {
  const batch = journal[at]?.batch;
  if (batch === undefined) return [];
  const end = journal.findIndex((entry, index) => index > at && entry.batch !== batch);
  return journal.slice(at, end < 0 ? undefined : end);
}
