/** Finds a list's `since` and `until` among the operations' numbers, by bisection, so that accepts need write no index. */
import type { ListQuery } from '../store.js';
import type { Connection } from './connection.js';

/** The numbers between these two, which are not among them. */
export interface Bounds {
  above: number;
  below: number;
}

/** Bounds that hold every operation created in the span. If the clock has ever gone back, they hold a few more. */
export function boundsOf(db: Connection, { since, until }: Pick<ListQuery, 'since' | 'until'>): Bounds {
  const { counter, lag } = db.only<{ counter: number; lag: number }>('SELECT counter, lag FROM ns_store');
  const all = { above: 0, below: counter + 1 };
  return {
    above: since === undefined ? all.above : bisect(db, all, since - lag).above,
    below: until === undefined ? all.below : bisect(db, all, until + lag).below,
  };
}

const FIRST_FROM = 'SELECT seq, created_at FROM ns_operations WHERE seq >= ? AND seq < ? ORDER BY seq LIMIT 1';

/** Narrows the bounds to two neighbours: an operation created before `time`, and one that was not. */
function bisect(db: Connection, { above, below }: Bounds, time: number): Bounds {
  // No operation has a number from `end` up to `below`.
  let end = below;
  while (end - above > 1) {
    const middle = Math.floor((above + end) / 2);
    const found = db.one<{ seq: number; created_at: number }>(FIRST_FROM, middle, end);
    if (found && found.created_at < time) {
      above = found.seq;
    } else {
      below = found?.seq ?? below;
      end = middle;
    }
  }
  return { above, below };
}
