/** Ends the delays and timed waits that are due. See `../timer-crowds.ts`. */
import { TIMER_WINDOW } from '../store.js';
import type { Backlogged, Lookahead } from '../timer-crowds.js';
import type { Commit } from './commit.js';
import { schedule } from './queue.js';
import { rowBySeq } from './rows.js';
import { wake } from './suspension.js';

interface Timer {
  at: number;
  seq: number;
  task: string;
  is_wait: number;
}

const DELAYS = `
  SELECT not_before AS at, seq, task, 0 AS is_wait FROM ns_operations
  WHERE waits_for = 'delay' AND not_before <= @now`;
const WAITS = `
  SELECT wake_at AS at, seq, task, 1 AS is_wait FROM ns_suspensions CROSS JOIN ns_operations USING (seq)
  WHERE wake_at <= @now`;
const IN_ORDER = 'ORDER BY at, seq LIMIT @limit';
/** Two ranges of each index, since SQLite does not seek to a pair whose second part is the rowid. */
const FURTHER = `${[DELAYS, WAITS]
  .flatMap((timers) => [`${timers} AND at = @at AND seq > @seq`, `${timers} AND at > @at`])
  .map((range) => `SELECT * FROM (${range} ${IN_ORDER})`)
  .join(' UNION ALL ')} ${IN_ORDER}`;

export function endTimers(
  commit: Commit,
  limit: number,
  ahead?: Lookahead,
): { ended: number; backlogged?: Backlogged } {
  const { db, now } = commit;
  const tasks: string[] = [];
  const end = ({ at, seq, task, is_wait }: Timer): void => {
    if (is_wait) wake(commit, seq, at);
    else schedule(commit, rowBySeq(db, seq));
    tasks.push(task);
  };
  let isBehind = false;
  for (const kind of [DELAYS, WAITS]) {
    const due = db.all<Timer>(`${kind} ${IN_ORDER}`, { now, limit });
    due.forEach(end);
    isBehind ||= due.length === limit;
  }
  if (!isBehind) return { ended: tasks.length };

  const backlogged: Backlogged = { tasks };
  if (ahead) {
    const [at, seq] = ahead.after;
    const most = tasks.length + limit;
    const examined = db.all<Timer>(FURTHER, { now, at, seq, limit: TIMER_WINDOW });
    for (const timer of examined) {
      if (tasks.length === most) break;
      if (!ahead.crowded.includes(timer.task)) end(timer);
      backlogged.lookedTo = [timer.at, timer.seq];
    }
    backlogged.reachedEnd = examined.length < TIMER_WINDOW && tasks.length < most;
  }
  return { ended: tasks.length, backlogged };
}
