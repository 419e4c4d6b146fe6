/** Renewing and settling. A fence begins with its `seq`, and no `seq` is used twice, so it finds its lease directly. */
import type { Lease, Renewal, Renewed, Settled, Settlement, Success, Verdict } from '../store.js';
import { ABANDONED_FILES_RECORDS } from '../store.js';
import type { Commit } from './commit.js';
import type { Connection } from './connection.js';
import { closePosition, endWithFailure, recordAttempt } from './endings.js';
import { followEnding } from './follow-ups.js';
import { givePlacesUp } from './gates.js';
import { awaitsChildren, closeGroupsOf } from './groups.js';
import { type Ending, reportEndings } from './outcomes.js';
import { admit, advanceStream, schedule } from './queue.js';
import { type LeaseRow, type OperationRow, rowBySeq, SELECT_ROW } from './rows.js';
import { recordFiles } from './status-records.js';
import { suspend } from './suspension.js';

/** A lease, with what its operation's end will touch. */
interface HeldLease extends LeaseRow {
  id: string;
  position: number | null;
  has_follow_ups: number;
  has_journal: number;
  awaited: number;
  gated: number;
}

/** One entry for each wanted lease. A lease that is named twice is the same object both times. */
export function findLeases(db: Connection, wanted: Lease[]): (HeldLease | undefined)[] {
  if (wanted.length === 0) return [];
  // The rows come as one JSON text, which the driver returns much faster than many separate cells.
  const { rows } = db.only<{ rows: string }>(
    `SELECT json_group_array(json_array(l.id, l.fence, l.seq, l.task, l.worker, l.attempt, l.started_at, until, canceled,
       l.stream, position, follow_ups IS NOT NULL, has_journal, awaited, gated)) AS rows
     FROM json_each(?) CROSS JOIN ns_active_leases l ON l.seq = value LEFT JOIN ns_operations o ON o.seq = l.seq`,
    JSON.stringify(wanted.map(({ fence }) => Number.parseInt(fence, 10))),
  );
  const byFence = new Map<string, HeldLease>();
  for (const row of JSON.parse(rows)) {
    const [
      id,
      fence,
      seq,
      task,
      worker,
      attempt,
      started_at,
      until,
      canceled,
      stream,
      position,
      has_follow_ups,
      has_journal,
      awaited,
      gated,
    ] = row;
    byFence.set(fence, {
      id,
      seq,
      task,
      worker,
      attempt,
      started_at,
      until,
      canceled,
      stream,
      position,
      has_follow_ups,
      has_journal,
      awaited,
      gated,
    });
  }
  return wanted.map(({ id, fence }) => (byFence.get(fence)?.id === id ? byFence.get(fence) : undefined));
}

export function renew({ db, now }: Commit, renewals: Renewal[]): Renewed[] {
  return findLeases(db, renewals).map((lease, at) => {
    if (!lease) return 'lost';
    const { leaseMs, progress } = renewals[at] as Renewal;
    const sql =
      'UPDATE ns_active_leases SET until = ?, provisional = 0, progress = coalesce(?, progress) WHERE seq = ?';
    db.run(sql, now + leaseMs, progress, lease.seq);
    return lease.canceled ? 'canceled' : 'held';
  });
}

/** Consecutive successes share one statement. */
export function settle(commit: Commit, settlements: Settlement[]): Settled[] {
  const ended = new Set<HeldLease>();
  const successes: [HeldLease, Success][] = [];
  const settled = findLeases(commit.db, settlements).map((lease, at): Settled => {
    const { id, fence, verdict, ifLapsed, ifProvisional, hasFiles } = settlements[at] as Settlement;
    if (!lease || ended.has(lease) || (ifLapsed && lease.until > commit.now)) return 'lost';
    if (ifProvisional && !commit.db.one('SELECT 1 FROM ns_active_leases WHERE seq = ? AND provisional', lease.seq))
      return 'lost';
    ended.add(lease);
    if (verdict.kind === 'succeed' && !lease.canceled) {
      successes.push([lease, verdict]);
      return 'applied';
    }
    succeed(commit, successes.splice(0));
    commit.db.run('DELETE FROM ns_active_leases WHERE seq = ?', lease.seq);
    if (hasFiles || ifLapsed) recordFiles(commit, ABANDONED_FILES_RECORDS, `${id}.${fence}`);
    if (lease.canceled || verdict.kind === 'succeed') {
      afterCanceledHandler(commit, lease);
      return 'canceled';
    }
    if (verdict.kind === 'release') {
      commit.db.run(
        'UPDATE ns_operations SET expires_at = ?, restarts = 1 WHERE seq = ?',
        verdict.expiresAt,
        lease.seq,
      );
      putBack(commit, lease);
      return 'applied';
    }
    if (verdict.kind === 'suspend') {
      if (verdict.error !== undefined) recordAttempt(commit, lease, { error: verdict.error });
      suspend(commit, lease, verdict);
      return 'applied';
    }
    recordAttempt(commit, lease, verdict.failure);
    if (verdict.kind === 'retry') requeue(commit, lease, verdict);
    else endWithFailure(commit, rowBySeq(commit.db, lease.seq), 'failed', verdict.failure);
    return 'applied';
  });
  succeed(commit, successes);
  return settled;
}

function succeed(commit: Commit, successes: [HeldLease, Success][]): void {
  if (successes.length === 0) return;
  const { db, now } = commit;
  db.runFor(
    `UPDATE OR FAIL ns_operations AS o SET status = 'succeeded', result = column2, files = column3, fence = l.fence,
       worker = l.worker, attempt = l.attempt, started_at = l.started_at, finished_at = ?, kept_until = ? + keep_for
     FROM (ROWS) CROSS JOIN ns_active_leases l ON l.seq = column1 WHERE o.seq = l.seq`,
    [now, now],
    successes.map(([{ seq }, { result, files }]) => [seq, result, files]),
  );
  db.runFor(
    'DELETE FROM ns_active_leases WHERE seq IN (ROWS)',
    [],
    successes.map(([{ seq }]) => [seq]),
  );
  givePlacesUp(
    commit,
    successes.filter(([{ gated }]) => gated).map(([{ seq }]) => seq),
  );
  const endings: Ending[] = [];
  for (const [lease, { result, files }] of successes) {
    const { seq, id } = lease;
    commit.addRunTime(lease.task, now - lease.started_at);
    closePosition(commit, lease);
    if (lease.has_follow_ups) followEnding(commit, seq);
    if (lease.has_journal) {
      // Children that were settled before their parent end while their groups are open.
      if (endings.length > 0 && awaitsChildren(db, seq)) reportEndings(commit, endings.splice(0));
      closeGroupsOf(commit, seq);
    }
    if (lease.awaited) endings.push({ seq, id, status: 'succeeded', text: result, hasFiles: files !== undefined });
  }
  reportEndings(commit, endings);
}

function requeue(
  commit: Commit,
  lease: LeaseRow,
  { delayMs, charged, alone }: Extract<Verdict, { kind: 'retry' }>,
): void {
  commit.db.run(
    'UPDATE ns_operations SET failures = failures + ?, alone = alone OR ?, not_before = ?, restarts = 1 WHERE seq = ?',
    charged ? 1 : 0,
    alone ? 1 : 0,
    commit.now + delayMs,
    lease.seq,
  );
  putBack(commit, lease);
}

function putBack(commit: Commit, lease: LeaseRow): void {
  const row = rowBySeq(commit.db, lease.seq);
  commit.lane(row).queued++;
  schedule(commit, row);
}

/** A canceled handler has stopped. This frees its places and its serial key, and admits its operation if it was retried. */
function afterCanceledHandler(commit: Commit, lease: HeldLease): void {
  if (lease.gated) givePlacesUp(commit, [lease.seq]);
  if (lease.stream !== null) {
    commit.db.run('UPDATE ns_streams SET stopping = stopping - 1 WHERE stream = ?', lease.stream);
    advanceStream(commit, lease.stream);
  }
  const row = commit.db.one<OperationRow>(`${SELECT_ROW} WHERE seq = ?`, lease.seq);
  if (row?.waits_for === 'lease') admit(commit, row);
}
