import { type Counts, type TaskCounts, WATCHED_FRONTS } from '../store.js';
import type { Connection, ReadStep } from './connection.js';
import { DUE } from './rows.js';

const TASKS = `
  SELECT task, paused, queued, ready, coalesce(running, 0) AS running, waiting, failed
  FROM ns_tasks LEFT JOIN (SELECT task, count(*) AS running FROM ns_active_leases WHERE NOT canceled GROUP BY task) USING (task)
  WHERE paused OR queued OR waiting OR failed OR running ORDER BY task`;

export async function readCounts(readStep: ReadStep, clock: () => number): Promise<Counts> {
  const rows = await readStep((db) => db.all<Omit<TaskCounts, 'paused'> & { paused: number }>(TASKS));
  const tasks: TaskCounts[] = [];
  for (const row of rows) {
    const since = row.ready > 0 ? await readStep((db) => waitingSince(db, row.task)) : undefined;
    tasks.push({ ...row, paused: row.paused === 1, ...(since !== undefined && { waitingSince: since }) });
  }
  return { now: clock(), tasks };
}

const NEXT_FRONT = `
  SELECT q.tenant, rank, ${DUE} AS due FROM ns_queue q CROSS JOIN ns_operations USING (seq)
  WHERE q.task = ? AND (q.tenant, rank) >= (?, ?) ORDER BY q.tenant, rank, q.turn LIMIT 1`;

/** Skips through the queue from the front of each tenant and priority to the next. */
function waitingSince(db: Connection, task: string): number | undefined {
  let since: number | undefined;
  let from = { tenant: '', rank: Number.MIN_SAFE_INTEGER };
  for (let seen = 0; seen < WATCHED_FRONTS; seen++) {
    const front = db.one<typeof from & { due: number }>(NEXT_FRONT, task, from.tenant, from.rank + 1);
    if (!front) break;
    since = Math.min(front.due, since ?? front.due);
    from = front;
  }
  return since;
}
