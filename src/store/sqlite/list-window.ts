/**
 * Chooses the operations that one page of a list looks at. Each filter has an index that holds its matches, and the page
 * takes the one in which `LIST_WINDOW` entries reach farthest, which is the narrowest just there. If another is nearly
 * as narrow, it merges the two, since stepping through an index costs a tenth of reading an operation.
 */
import type { EngineListQuery } from '../engine.js';
import { LIST_WINDOW } from '../store.js';
import type { Connection } from './connection.js';
import { QUEUED, type Run, type Source, sourcesFor } from './list-sources.js';
import type { Bounds } from './time-span.js';

/** The parameters of a page's statements. */
export type Search = EngineListQuery & Bounds;

export interface Window {
  source: Source;
  /** How many numbers it spans, from where the search begins. Infinite if it holds all that is left. */
  reach: number;
}

interface Measured extends Window {
  /** How many of its runs have more left than it takes of them. */
  longRuns: number;
}

/** The least that a window takes of each of its runs, however many they are. */
const LEAST_OF_RUN = LIST_WINDOW / 2;
/** A merge pays only if it shortens the window by less than this factor, and has few pairs of long runs to merge. */
const MOST_SHORTENING = 3;
const MOST_PAIRS = 4;

export const IN_BOUNDS = 'w.seq > @above AND w.seq < @below';

export function directionOf({ oldestFirst }: Search): string {
  return oldestFirst ? 'ASC' : 'DESC';
}

export function chooseWindow(db: Connection, search: Search): Window {
  const windows: Measured[] = [];
  for (const source of sourcesFor(db, search)) {
    const window = measure(db, source, search);
    if (window.reach === Number.POSITIVE_INFINITY) return window;
    windows.push(window);
  }
  const [widest, next] = windows.sort((a, b) => b.reach - a.reach) as [Measured, Measured?];
  if (next) return merge(widest, 'INTERSECT', next);
  return search.status === 'succeeded' ? merge(widest, 'EXCEPT', measure(db, QUEUED, search)) : widest;
}

function measure(db: Connection, source: Source, search: Search): Measured {
  const size = Math.max(LEAST_OF_RUN, Math.floor(LIST_WINDOW / source.length));
  const start = search.oldestFirst ? search.above : search.below;
  const reaches = source.map(({ table, where, task = search.task }) => {
    const sql = `SELECT w.seq FROM ${table} WHERE ${where} AND ${IN_BOUNDS}
      ORDER BY w.seq ${directionOf(search)} LIMIT 1 OFFSET @size - 1`;
    const last = db.one<{ seq: number }>(sql, { ...search, task, size });
    return last ? Math.abs(last.seq - start) : Number.POSITIVE_INFINITY;
  });
  return { source, reach: Math.min(...reaches), longRuns: reaches.filter(Number.isFinite).length };
}

function merge(widest: Measured, operator: 'INTERSECT' | 'EXCEPT', other: Measured): Window {
  const isComparable = Math.max(widest.reach / other.reach, other.reach / widest.reach) <= MOST_SHORTENING;
  if (!isComparable || widest.longRuns * other.longRuns > MOST_PAIRS) return widest;
  const select = ({ table, where }: Run): string => `SELECT w.seq FROM ${table} WHERE ${where} AND ${IN_BOUNDS}`;
  // SQLite merges a compound only if it has an ORDER BY, which it drops from a subquery that has no LIMIT.
  const pair = (one: Run, two: Run): Run => ({
    table: `(${select(one)} ${operator} ${select(two)} ORDER BY 1 LIMIT ${LIST_WINDOW}) w`,
    where: 'true',
    task: one.task ?? two.task,
  });
  const source = widest.source.flatMap((one) => other.source.map((two) => pair(one, two)));
  return { source, reach: Math.min(widest.reach, other.reach) };
}
