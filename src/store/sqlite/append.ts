import type { Append, Appended, Lease } from '../store.js';
import { appendToSideJournals } from './append-to-side.js';
import { acceptChildren } from './children.js';
import type { Commit } from './commit.js';
import { keepFolder } from './folders.js';
import { findGroup } from './groups.js';
import { addEntries, createJournal, hasTakenName } from './journal.js';
import { findLeases } from './leases.js';
import { isLive, journalOf, rowById } from './rows.js';

/** An append to a side journal touches nothing that one to a main journal does, so the two kinds need no order. */
export function append(commit: Commit, appends: Append[]): Appended[] {
  if (appends.some(({ journal }) => journal !== 'logs')) commit.usesNewFeatures = true;
  const side = appendToSideJournals(
    commit,
    appends.filter(({ journal }) => journal),
  ).values();
  const main = appendToMainJournals(
    commit,
    appends.filter(({ journal }) => !journal),
  ).values();
  return appends.map(({ journal }) => (journal ? side : main).next().value as Appended);
}

function appendToMainJournals(commit: Commit, appends: Append[]): Appended[] {
  const fenced = appends.filter((each): each is Append & Lease => each.fence !== undefined);
  const leases = findLeases(commit.db, fenced).values();
  return appends.map((each) => {
    if (each.fence === undefined) {
      const row = rowById(commit.db, each.id);
      return row && isLive(row) ? appendTo(commit, row.seq, each) : { kind: 'lost' };
    }
    const lease = leases.next().value;
    return lease && !lease.canceled ? appendTo(commit, lease.seq, each) : { kind: 'lost' };
  });
}

function appendTo(commit: Commit, seq: number, request: Append): Appended {
  const { db, now } = commit;
  const { id, fence, entries, children } = request;
  const known = journalOf(db, seq);
  if (known && hasTakenName(commit, known, entries)) return { kind: 'taken' };
  if (known && children?.group && findGroup(db, known.journal, children.group.name)?.closed) return { kind: 'closed' };

  const head = known ?? createJournal(commit, seq);
  const position = addEntries(commit, head, entries, fence === undefined ? entries.length - 1 : undefined);
  if (request.keepsFiles && fence !== undefined) keepFolder(db, seq, fence);
  if (request.resetsFailures) db.run('UPDATE ns_operations SET failures = 0 WHERE seq = ? AND failures > 0', seq);
  if (children) acceptChildren(commit, { id, journal: head.journal }, children);
  return { kind: 'written', position, at: now };
}
