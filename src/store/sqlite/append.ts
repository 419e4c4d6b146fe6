import type { Append, Appended, Lease } from '../store.js';
import { acceptChildren } from './children.js';
import type { Commit } from './commit.js';
import { findGroup } from './groups.js';
import { addEntries, createJournal, hasTakenName } from './journal.js';
import { findLeases } from './leases.js';
import { isLive, journalOf, rowById } from './rows.js';

export function append(commit: Commit, appends: Append[]): Appended[] {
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
  if (request.keepsFiles && fence !== undefined) db.run(KEEP_FOLDER, { seq, fence });
  if (request.resetsFailures) db.run('UPDATE ns_operations SET failures = 0 WHERE seq = ? AND failures > 0', seq);
  if (children) acceptChildren(commit, { id, journal: head.journal }, children);
  return { kind: 'written', position, at: now };
}

/** Attempts do not overlap, so a fence that is listed already is the last. */
const KEEP_FOLDER = `
  UPDATE ns_operations SET folders = json_insert(coalesce(folders, '[]'), '$[#]', @fence)
  WHERE seq = @seq AND folders ->> '$[#-1]' IS NOT @fence`;
