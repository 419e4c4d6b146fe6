import type { Offer, Offered, OfferedTask } from '../store.js';
import type { Commit } from './commit.js';
import { countClaimable, roomUnderLimits, startsInWindow } from './task-limits.js';

export function offer(commit: Commit, { window, tasks }: Offer): Offered[] {
  return tasks.map((task) => offerTask(commit, task, window));
}

function offerTask(commit: Commit, task: OfferedTask, window: number): Offered {
  const { db } = commit;
  type Counters = Pick<Offered, 'offered' | 'taken'>;
  const was = db.one<Counters>('SELECT offered, taken FROM ns_notices WHERE task = ?', task.name) ?? NONE;
  const taken = Math.max(was.taken, Math.min(was.offered, task.taken ?? 0));
  const claimable = Math.min(window, countClaimable(commit, task.name));
  const startable = claimable && Math.max(0, Math.min(claimable, roomUnderLimits(commit, task)));
  const due = Math.max(startable - (was.offered - taken), task.probe && startable > 0 ? 1 : 0);
  const offered = was.offered + due;
  if (due > 0 || taken > was.taken)
    db.run('INSERT OR REPLACE INTO ns_notices VALUES (?, ?, ?)', task.name, offered, taken);

  const ids = due > 0 ? claimableIds(commit, task.name, startable - due, due) : [];
  const againInMs = claimable > 0 && startable === 0 ? rateAllowsInMs(commit, task) : undefined;
  return { ids, offered, taken, waiting: startable > 0, againInMs };
}

const NONE = { offered: 0, taken: 0 };

function claimableIds({ db }: Commit, task: string, skip: number, count: number): string[] {
  const sql = `SELECT id FROM (SELECT seq FROM ns_queue WHERE task = ? ORDER BY tenant, rank, turn LIMIT ? OFFSET ?)
    CROSS JOIN ns_operations USING (seq)`;
  return db.all<{ id: string }>(sql, task, count, skip).map(({ id }) => id);
}

function rateAllowsInMs(commit: Commit, { name, rateLimit }: OfferedTask): number | undefined {
  const { count, oldest } = startsInWindow(commit, name);
  return rateLimit && count >= rateLimit.max ? oldest + rateLimit.perMs - commit.now : undefined;
}
