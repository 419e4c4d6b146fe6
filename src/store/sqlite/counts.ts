import { type Counts, type TaskCounts, WATCHED_TENANTS } from '../store.js';
import type { Connection, ReadStep } from './connection.js';
import { withoutNulls } from './reads.js';
import { DUE } from './rows.js';

/** Counting one task can read the front of `WATCHED_TENANTS` queues, so one step counts only a few tasks. */
const TASKS_PER_STEP = 10;

const TASKS_AFTER = `
  SELECT task, paused, queued, ready, coalesce(running, 0) AS running, waiting, failed, (
    SELECT min((
      SELECT ${DUE} FROM ns_queue q CROSS JOIN ns_operations USING (seq)
      WHERE q.task = t.task AND q.tenant = lane.tenant ORDER BY rank, q.turn LIMIT 1))
    FROM (
      SELECT tenant FROM ns_lanes l INDEXED BY ns_lanes_ready
      WHERE l.ready > 0 AND l.task = t.task ORDER BY tenant LIMIT ${WATCHED_TENANTS}) lane) AS waitingSince
  FROM ns_tasks t LEFT JOIN (SELECT task, count(*) AS running FROM ns_leases WHERE NOT canceled GROUP BY task) USING (task)
  WHERE task > ? AND (paused OR queued OR waiting OR failed OR running) ORDER BY task LIMIT ${TASKS_PER_STEP}`;

export async function readCounts(readStep: ReadStep, clock: () => number): Promise<Counts> {
  const tasks: TaskCounts[] = [];
  for (;;) {
    const more = await readStep((db) => tasksAfter(db, tasks.at(-1)?.task ?? ''));
    tasks.push(...more);
    if (more.length < TASKS_PER_STEP) return { now: clock(), tasks };
  }
}

function tasksAfter(db: Connection, task: string): TaskCounts[] {
  return db
    .all<{ paused: number }>(TASKS_AFTER, task)
    .map((row) => withoutNulls<TaskCounts>({ ...row, paused: row.paused === 1 }));
}
