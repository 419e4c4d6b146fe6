/** The model's journals, and the suspensions that their news ends. */
import type { JournalQuery, NewEntry, SideJournal, Suspension } from '../../src/store/store.js';
import type { JournalEntry, Model, Operation } from './state.js';

export function lastPosition(operation?: Operation) {
  return operation?.journal?.at(-1).position ?? 0;
}

export function journalOf(operation: Operation | undefined, side?: SideJournal) {
  return (side ? operation?.sideJournals?.[side] : operation?.journal) ?? [];
}

function withEntry({ now }: Model, journal: JournalEntry[], entry: NewEntry) {
  const kept = journal.filter(({ name }) => !entry.replaces || name !== entry.name);
  return [...kept, { ...entry, position: (journal.at(-1)?.position ?? 0) + 1, at: now }];
}

export function addSideEntry(model: Model, operation: Operation, side: SideJournal, entry: NewEntry) {
  operation.sideJournals = { ...operation.sideJournals, [side]: withEntry(model, journalOf(operation, side), entry) };
  model.changedJournals.add(operation.id);
}

export function addEntry(model: Model, operation: Operation, entry: NewEntry & Partial<JournalEntry>) {
  operation.journal = withEntry(model, journalOf(operation), entry);
  model.changedJournals.add(operation.id);
  if (hasUnseenNews(operation)) wake(model, operation);
}

/** For an operation that has ended, whose groups are therefore closed. */
export function forgetJournal(model: Model, operation: Operation) {
  if (operation.journal) model.changedJournals.add(operation.id);
  operation.journal = undefined;
  for (const group of model.groupsOf(operation)) group.parent = undefined;
}

/** For an operation whose lease has just ended. */
export function suspend(model: Model, operation: Operation, suspension: Suspension) {
  const { seen, wakeAt, error } = suspension;
  if (error === undefined) operation.attempts.pop();
  else if (error !== 'null') operation.attempts.at(-1).error = error;
  Object.assign(operation, { suspension, alone: false, uncharged: operation.attempt - operation.failures });
  if (seen === undefined) operation.turn = undefined;
  if (hasUnseenNews(operation) || wakeAt <= model.now) wake(model, operation);
}

export function wake(model: Model, operation: Operation, dueAt = model.now) {
  Object.assign(operation, { status: 'queued', suspension: undefined, dueAt });
  model.schedule(operation);
}

function hasUnseenNews({ suspension, journal = [] }: Operation) {
  return journal.some(({ isNews, position }) => isNews && position > suspension?.seen);
}

export function readJournal(model: Model, query: JournalQuery) {
  const all = journalOf(model.find(query.id), query.journal);
  if (query.names) return { entries: all.filter(({ name }) => query.names.includes(name)), more: false };
  const later = all.filter(({ position }) => position > query.after);
  const entries = [];
  let bytes = 0;
  for (const entry of later) {
    entries.push(entry);
    bytes += Buffer.byteLength(entry.text);
    if (entries.length === query.limit || bytes >= query.maxBytes) break;
  }
  return { entries, more: entries.length < later.length };
}
