import { standing } from '../../lifecycle/sender.js';
import { INPUT_MARK } from '../../protocol/input-mark.js';
import { atBackOfQueue, type TaskOutlook } from '../engine.js';
import type { Accepted } from '../runs.js';
import type { Acceptance, OperationRecord, Outlook, Refusal, Submission } from '../store.js';
import type { Commit } from './commit.js';
import { reopenWith, share, wouldReopen } from './existing.js';
import { awaitFetch } from './fetches.js';
import { addFollowUps, newFollowUps } from './follow-ups.js';
import { NewOperations } from './new-operations.js';
import { admit, waitFor } from './queue.js';
import { describeGate } from './read-gates.js';
import { readOperation, readTaskOutlook } from './reads.js';
import { type Binding, isLive, rowById, rowBySeq } from './rows.js';
import { bindNumber, findNumber, findSender } from './senders.js';
import { addTags } from './tags.js';

export function accept(commit: Commit, submissions: Submission[]): Accepted {
  const taskOutlooks = new Map<string, TaskOutlook>();
  const created = new NewOperations(commit);
  const accepted = submissions.map((submission) => {
    const outlook = taskOutlooks.get(submission.task) ?? readTaskOutlook(commit.db, submission.task);
    taskOutlooks.set(submission.task, outlook);
    const { gates, tags, folder, input } = submission;
    if (gates?.length || tags?.length || folder || input.startsWith(INPUT_MARK)) commit.usesNewFeatures = true;
    return acceptOne(commit, submission, outlook, created);
  });
  created.flush();
  return { now: commit.now, tasks: Object.fromEntries(taskOutlooks), accepted };
}

function acceptOne(
  commit: Commit,
  submission: Submission,
  outlook: TaskOutlook,
  created: NewOperations,
): Acceptance | number {
  const { db } = commit;
  const sender = submission.sender && findSender(db, submission.tenant, submission.sender.name);
  const number = submission.sender?.number ?? 0;
  const byKey = findKey(commit, submission);
  const byNumber = sender && findNumber(db, sender, number);
  const refusal = refuseRepeat(submission, byKey, 'key') ?? refuseRepeat(submission, byNumber, 'sender');
  if (refusal) return refusal;

  const repeated = byKey?.seq ?? byNumber?.seq;
  if (repeated || submission.ifExists) created.flush();
  const found = repeated ? rowBySeq(db, repeated) : submission.ifExists && rowById(db, submission.id);
  const reopens = !repeated && found !== undefined && wouldReopen(submission, found);
  if ((!found || reopens) && isFull(commit, submission)) return refuse('queue_full', 'limit');
  const added = found && submission.followUps && newFollowUps(found, submission);
  if (added && !added.fit && (reopens || isLive(found))) return refuse('queue_full', 'followUps');

  const early = sender !== undefined && standing(sender, number) === 'early';
  // Only its gates can hold a direct operation. If it also goes to the back of a line, its record needs no read.
  const direct = !found && !early && !submission.order && !submission.delayMs;
  const seq = found ? found.seq : created.add(submission, direct ? 'direct' : 'indirect');
  const plain = direct && submission.priority <= 0 ? newAnswer(commit, submission, outlook, created) : undefined;
  if (plain === undefined || sender) created.flush();
  if (found ? reopens : !direct) {
    const row = found ? reopenWith(commit, found, submission) : rowBySeq(db, seq);
    if (early || row.waits_for === 'sender') waitFor(commit, row, 'sender');
    else admit(commit, row);
  }
  if (found?.awaited && isLive(found)) share(commit, found);
  if (found && !repeated && submission.awaitsFetch) awaitFetch(commit, seq);
  if (found && !repeated && submission.tags) addTags(db, found, submission.tags);
  if (!byKey) bindKey(commit, submission, seq);
  if (!byNumber && sender) bindNumber(commit, submission, sender, seq);
  if (added && added.fresh.length > 0) addFollowUps(commit, seq, added.fresh);

  const kind = found ? (reopens ? 'reopened' : 'existing') : 'created';
  if (plain !== undefined) return plain;
  return { kind, operation: readOperation(db, found?.id ?? submission.id, commit.now) as OperationRecord };
}

/** For the direct operation that was added last. */
function newAnswer(
  commit: Commit,
  submission: Submission,
  ofTask: TaskOutlook,
  { heldAt }: NewOperations,
): Acceptance | number {
  if (!heldAt) return commit.lane(submission).ready - 1;
  const operation = atBackOfQueue(submission, commit.now, heldAt.held - 1, ofTask);
  Object.assign(operation.outlook as Outlook, { waitsFor: 'gate', gate: describeGate(commit.db, heldAt) });
  return { kind: 'created', operation };
}

function refuse(reason: Refusal, by: 'key' | 'sender' | 'limit' | 'followUps'): Acceptance {
  return { kind: 'refused', reason, by };
}

function refuseRepeat(submission: Submission, seen: Binding | undefined, by: 'key' | 'sender'): Acceptance | undefined {
  if (!seen) return undefined;
  if (seen.seq === null) return refuse('already_processed', by);
  return seen.fingerprint === (submission.fingerprint ?? null) ? undefined : refuse('idempotency_mismatch', by);
}

function isFull(commit: Commit, submission: Submission): boolean {
  return submission.maxQueued !== undefined && commit.lane(submission).queued >= submission.maxQueued;
}

function findKey({ db }: Commit, { tenant, task, key }: Submission): Binding | undefined {
  if (key === undefined) return undefined;
  return db.one('SELECT seq, fingerprint FROM ns_keys WHERE tenant = ? AND task = ? AND key = ?', tenant, task, key);
}

function bindKey({ db }: Commit, { tenant, task, key, fingerprint }: Submission, seq: number): void {
  if (key !== undefined)
    db.run('INSERT INTO ns_keys VALUES (?, ?, ?, ?, ?, NULL)', tenant, task, key, seq, fingerprint);
}
