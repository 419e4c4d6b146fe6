import { randomUUID } from 'node:crypto';
import { dealTurns } from '../../lifecycle/turns.js';
import type { ClaimInTurn } from '../engine.js';
import { CLAIM_BYTES, type Claim, type Claimed, EXPIRY_BATCH, type Written } from '../store.js';
import type { Commit } from './commit.js';
import { expireOverdue } from './endings.js';
import { DUE } from './rows.js';
import { spendPlaces } from './spent-places.js';
import { countClaimable, logStarts, roomUnderLimits, withClaimableWork } from './task-limits.js';

interface TenantLane {
  tenant: string;
  size: number;
  /** How many turns the lane was dealt. `taken` has the operations that were leased for those turns. */
  dealt: number;
  taken?: Claimed[];
}

interface Candidate {
  seq: number;
  id: string;
  rank: number;
  turn: number;
  input: string;
  policy: string;
  attempt: number;
  failures: number;
  alone: number;
  serial: number;
  expires_at: number | null;
  due: number;
  uncharged: number | null;
  has_journal: number;
  has_output: number;
  lineage: string | null;
  gates: string | null;
}

export function claim(commit: Commit, request: ClaimInTurn): Pick<Written, 'claimed' | 'claimAgainInMs'> {
  // With more overdue than one batch, some could still be at the front. The next claim or sweep goes on with them.
  if (expireOverdue(commit, EXPIRY_BATCH) === EXPIRY_BATCH) return { claimed: [], claimAgainInMs: 0 };
  commit.saveCounters();

  const tasks = withClaimableWork(commit, request.tasks).map((task) => {
    const lanes = lanesWithWork(commit, task.name, task.lastTenant, request.limit);
    const turns = dealTurns(lanes, Math.min(request.limit, task.limit ?? request.limit, roomUnderLimits(commit, task)));
    return { task, lanes, turns, size: turns.length, dealt: 0, started: 0 };
  });
  const dealt = dealTurns(tasks, request.limit).map((share) => {
    const lane = share.turns[share.dealt++] as TenantLane;
    lane.dealt++;
    return { share, lane };
  });
  const budget = { bytes: CLAIM_BYTES };
  const claimed: Claimed[] = [];
  for (const { share, lane } of dealt) {
    lane.taken ??= budget.bytes > 0 ? lease(commit, request, share.task.name, lane, budget).reverse() : [];
    const next = lane.taken.pop();
    if (!next) continue;
    claimed.push(next);
    share.started++;
  }

  const waits: number[] = claimed.length < dealt.length ? [0] : [];
  for (const { task, started } of tasks) {
    if (!task.rateLimit) continue;
    const window = logStarts(commit, task.name, started);
    // The count is from before this claim, and includes the lanes that it did not reach.
    const workLeft = countClaimable(commit, task.name) > started;
    if (workLeft && window.count >= task.rateLimit.max) waits.push(window.oldest + task.rateLimit.perMs - commit.now);
  }
  return waits.length > 0 ? { claimed, claimAgainInMs: Math.min(...waits) } : { claimed };
}

function lanesWithWork(commit: Commit, task: string, last: string | undefined, limit: number): TenantLane[] {
  const { db } = commit;
  const select = 'SELECT tenant, ready AS size, 0 AS dealt FROM ns_lanes INDEXED BY ns_lanes_ready WHERE ready > 0';
  if (last === undefined) return db.all(`${select} AND task = ? ORDER BY tenant LIMIT ?`, task, limit);
  const after = db.all<TenantLane>(`${select} AND task = ? AND tenant > ? ORDER BY tenant LIMIT ?`, task, last, limit);
  const sql = `${select} AND task = ? AND tenant <= ? ORDER BY tenant LIMIT ?`;
  return [...after, ...db.all<TenantLane>(sql, task, last, limit - after.length)];
}

/** Moves the front of one lane out of the queue and under leases. */
function lease(
  commit: Commit,
  { worker, leaseMs, provisional }: Claim,
  task: string,
  { tenant, dealt }: TenantLane,
  budget: { bytes: number },
): Claimed[] {
  const { db, now } = commit;
  const candidates = db.each<Candidate>(
    `SELECT q.seq, id, rank, q.turn, input, policy, attempt + 1 AS attempt, failures, alone, serial, expires_at,
       ${DUE} AS due, uncharged, has_journal, has_output, lineage, gates
     FROM ns_queue q CROSS JOIN ns_operations o USING (seq)
     WHERE q.task = ? AND q.tenant = ? ORDER BY rank, q.turn LIMIT ?`,
    task,
    tenant,
    dealt,
  );
  const front: Candidate[] = [];
  for (const candidate of candidates) {
    front.push(candidate);
    budget.bytes -= candidate.input.length;
    if (budget.bytes <= 0) break;
  }
  // A copy of the store gives out the same numbers. The salt keeps its attempts' folders apart from this store's.
  const salt = `-${randomUUID().slice(0, 8)}`;
  const { rank, turn } = front.at(-1) as Candidate;
  db.run(
    `INSERT OR FAIL INTO ns_active_leases (seq, id, fence, task, worker, attempt, started_at, until, stream, gated, provisional)
     SELECT q.seq, id, q.seq || '-' || (attempt + 1) || ?, q.task, ?, attempt + 1, ?, ?, stream, gates IS NOT NULL, ?
     FROM ns_queue q CROSS JOIN ns_operations USING (seq) WHERE q.task = ? AND q.tenant = ? AND (rank, q.turn) <= (?, ?)`,
    ...[salt, worker, now, now + leaseMs, provisional ? 1 : 0, task, tenant, rank, turn],
  );
  db.run('DELETE FROM ns_queue WHERE task = ? AND tenant = ? AND (rank, turn) <= (?, ?)', task, tenant, rank, turn);
  const lane = commit.lane({ task, tenant });
  lane.queued -= front.length;
  lane.ready -= front.length;

  const spenders: number[] = [];
  const started = front.map((candidate) => {
    const { seq, id, input, policy, attempt, failures, alone, serial, expires_at, due } = candidate;
    const fence = `${seq}-${attempt}${salt}`;
    if (expires_at !== null) db.run('UPDATE ns_operations SET expires_at = NULL WHERE seq = ?', seq);
    const waitedMs = Math.max(0, now - due);
    const claimed: Claimed = {
      id,
      fence,
      tenant,
      task,
      input,
      policy,
      attempt,
      failures,
      alone: !!alone,
      serial: !!serial,
      waitedMs,
    };
    if (provisional && expires_at !== null) claimed.expiresAt = expires_at;
    if (candidate.uncharged !== null) claimed.uncharged = candidate.uncharged;
    if (candidate.has_journal) claimed.hasJournal = true;
    if (candidate.has_output) claimed.hasOutput = true;
    if (candidate.lineage !== null) claimed.lineage = candidate.lineage;
    if (candidate.gates !== null) claimed.gates = JSON.parse(candidate.gates);
    if (claimed.gates?.some(({ perMs }) => perMs !== undefined)) spenders.push(seq);
    return claimed;
  });
  spendPlaces(commit, spenders);
  return started;
}
