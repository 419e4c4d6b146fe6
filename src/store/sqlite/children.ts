/** Accepts the children of an append. They have no key, sender or limit to check, and nobody reads their records. */
import type { Children, Submission } from '../store.js';
import type { Commit } from './commit.js';
import { reopenWith, share, wouldReopen } from './existing.js';
import { awaitFetch } from './fetches.js';
import { addFollowUps, newFollowUps } from './follow-ups.js';
import { findOrCreateGroup, type GroupRow, roomIn, saveGroup } from './groups.js';
import { hold } from './held-children.js';
import { NewOperations } from './new-operations.js';
import { type Delivery, deliver, endingOf } from './outcomes.js';
import { admit } from './queue.js';
import { isLive, type OperationRow, rowById, rowBySeq } from './rows.js';
import { addTags } from './tags.js';

interface Child {
  seq: number;
  state: 'admitted' | 'held' | 'ended';
}

export function acceptChildren(commit: Commit, parent: { id: string; journal: number }, children: Children): void {
  const { db } = commit;
  const group = children.group && findOrCreateGroup(commit, parent.journal, children.group);
  const created = new NewOperations(commit, { parent: parent.id, lineage: children.lineage, awaited: !!group });
  const pending: unknown[][] = [];
  const ended: Delivery[] = [];
  for (const [at, submission] of children.submissions.entries()) {
    const found = submission.ifExists && rowById(db, submission.id);
    if (found) created.flush();
    const { seq, state } = found ? reuse(commit, found, submission, group) : create(commit, created, submission, group);
    if (!group) continue;
    const item = children.group?.indexes[at] as number;
    if (state === 'ended') {
      ended.push({ group_id: group.group_id, item, held: 0, ending: endingOf(db, seq) });
      continue;
    }
    const held = state === 'held' ? 1 : 0;
    const delay = found && submission.ifExists === 'retry' ? undefined : submission.delayMs;
    pending.push([seq, commit.nextNumber(), item, held, delay]);
    group.pending++;
    group.held += held;
  }
  created.flush();
  if (!group) return;

  db.runFor(
    'INSERT OR FAIL INTO ns_pending (group_id, seq, joined, item, held, delay) SELECT ?, * FROM (ROWS)',
    [group.group_id],
    pending,
  );
  group.pending += ended.length;
  saveGroup(commit, group);
  deliver(commit, ended);
}

function create(commit: Commit, created: NewOperations, submission: Submission, group?: GroupRow): Child {
  if (group && roomIn(group) <= 0) return { seq: created.add(submission, 'held'), state: 'held' };
  if (!submission.order && !submission.delayMs) return { seq: created.add(submission, 'direct'), state: 'admitted' };
  const seq = created.add(submission, 'indirect');
  created.flush();
  admit(commit, rowBySeq(commit.db, seq));
  return { seq, state: 'admitted' };
}

function reuse(commit: Commit, found: OperationRow, submission: Submission, group?: GroupRow): Child {
  const { seq } = found;
  const { fresh } = newFollowUps(found, submission);
  let state: Child['state'] = 'admitted';
  if (wouldReopen(submission, found)) {
    const row = reopenWith(commit, found, submission);
    if (group && roomIn(group) <= 0) state = 'held';
    if (state === 'held') hold(commit, row);
    else if (row.waits_for !== 'sender') admit(commit, row);
  } else if (isLive(found)) {
    share(commit, found, group);
  } else {
    state = 'ended';
  }
  if (group && state !== 'ended' && !found.awaited)
    commit.db.run('UPDATE ns_operations SET awaited = 1 WHERE seq = ?', seq);
  if (submission.awaitsFetch) awaitFetch(commit, seq);
  if (submission.tags) addTags(commit.db, found, submission.tags);
  if (fresh.length > 0) addFollowUps(commit, seq, fresh);
  return { seq, state };
}
