/**
 * Sweeps end delays and waits in the order of their times, so a crowd that ends together would hold up every timer
 * behind it. While a sweep leaves such a crowd unfinished, the next ones therefore also look past it: each examines the
 * next `TIMER_WINDOW` due timers, and ends up to its limit of those that belong to other tasks. Each task's timers
 * still end in order. A task may have had only a burst, so on reaching the last due timer the lookahead begins afresh,
 * unless it has been passing over just one task.
 */

/** A place in the order of timers: a time, and an operation's number in the order of acceptance. */
export type TimerPlace = [at: number, seq: number];

export interface Lookahead {
  /** The tasks to pass over. */
  crowded: string[];
  /** Every timer of another task up to here has been ended. */
  after: TimerPlace;
}

/** What an engine's sweep adds to its answer, if it ended as many delays or as many waits as its limit allows. */
export interface Backlogged {
  /** The task of each timer that it ended. */
  tasks: string[];
  /** The last timer that its lookahead dealt with, if it examined any. */
  lookedTo?: TimerPlace;
  /** True if its lookahead dealt with all the rest that are due. */
  reachedEnd?: boolean;
}

/** A task is crowded once it has more than this share of one sweep's limit or, if none has, over half the mean number. */
const CROWDED_SHARE = 0.25;

export function nextLookahead(
  used: Lookahead | undefined,
  backlogged: Backlogged | undefined,
  limit: number,
): Lookahead | undefined {
  if (!backlogged) return undefined;
  const last = backlogged.reachedEnd && used?.crowded.length !== 1 ? undefined : used;
  const crowded = new Set(last?.crowded);
  const counts = new Map<string, number>();
  for (const task of backlogged.tasks) counts.set(task, (counts.get(task) ?? 0) + 1);
  const isSpread = Math.max(...counts.values()) <= limit * CROWDED_SHARE;
  const most = isSpread ? backlogged.tasks.length / counts.size / 2 : limit * CROWDED_SHARE;
  for (const [task, count] of counts) if (count > most) crowded.add(task);
  return { crowded: [...crowded], after: last ? (backlogged.lookedTo ?? last.after) : [0, 0] };
}
