/** Pauses, `maxRunning` and `rateLimit`. */
import type { ClaimableTask } from '../store.js';
import type { Commit } from './commit.js';
import { countLeases } from './rows.js';

export function pause({ db }: Commit, task: string, paused: boolean): void {
  const sql = 'INSERT INTO ns_tasks (task, paused) VALUES (?, ?) ON CONFLICT DO UPDATE SET paused = excluded.paused';
  db.run(sql, task, paused ? 1 : 0);
}

/** The task's claimable operations as of the last `saveCounters`. A paused task has none. */
export function countClaimable({ db }: Commit, task: string): number {
  return db.one<{ ready: number }>('SELECT ready FROM ns_tasks WHERE task = ? AND NOT paused', task)?.ready ?? 0;
}

/** Those of the tasks that have any, in the same order. */
export function withClaimableWork<Task extends ClaimableTask>({ db }: Commit, tasks: Task[]): Task[] {
  const { names } = db.only<{ names: string }>(
    'SELECT json_group_array(task) AS names FROM json_each(?) CROSS JOIN ns_tasks ON task = value WHERE ready AND NOT paused',
    JSON.stringify(tasks.map(({ name }) => name)),
  );
  const claimable = new Set(JSON.parse(names));
  return tasks.filter(({ name }) => claimable.has(name));
}

/** How many more attempts the task's limits allow now. */
export function roomUnderLimits(commit: Commit, { name, maxRunning, rateLimit }: ClaimableTask): number {
  const { db, now } = commit;
  let allowed = maxRunning === undefined ? Number.POSITIVE_INFINITY : maxRunning - countLeases(db, name);
  if (rateLimit) {
    const sql = 'SELECT n FROM ns_starts WHERE task = ? AND at > ? ORDER BY n LIMIT 1';
    const oldestInWindow = db.one<{ n: number }>(sql, name, now - rateLimit.perMs)?.n ?? Number.MAX_SAFE_INTEGER;
    db.run('DELETE FROM ns_starts WHERE task = ? AND n < ?', name, oldestInWindow);
    allowed = Math.min(allowed, rateLimit.max - startsInWindow(commit, name).count);
  }
  return allowed;
}

interface Window {
  count: number;
  last: number;
  oldest: number;
}

/** Starts are numbered without gaps, so the two ends give the count. */
export function startsInWindow({ db, now }: Commit, task: string): Window {
  const sql = 'SELECT n, at FROM ns_starts WHERE task = ? ORDER BY n LIMIT 1';
  const first = db.one<{ n: number; at: number }>(sql, task);
  if (!first) return { count: 0, last: 0, oldest: now };
  const { last } = db.only<{ last: number }>('SELECT max(n) AS last FROM ns_starts WHERE task = ?', task);
  return { count: last - first.n + 1, last, oldest: first.at };
}

export function logStarts(commit: Commit, task: string, started: number): Window {
  const { count, last, oldest } = startsInWindow(commit, task);
  for (let n = 1; n <= started; n++)
    commit.db.run('INSERT INTO ns_starts VALUES (?, ?, ?)', task, last + n, commit.now);
  return { count: count + started, last: last + started, oldest };
}
