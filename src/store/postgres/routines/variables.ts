/** The values that the routines share with TypeScript. As in psql, `:NAME` is the value, and `:'NAME'` quotes it. */
import pg from 'pg';
import { LATE_WINDOW } from '../../../lifecycle/sender.js';
import { INPUT_MARK } from '../../../protocol/input-mark.js';
import { CANCELED, EXPIRED } from '../../failures.js';
import * as limits from '../../limits.js';
import { TOO_OLD } from '../../schema-version.js';
import {
  ABANDONED_FILES_RECORDS,
  ALLOWED_STATUSES,
  ENDED_ENTRY,
  FAILURES_RECORDS,
  REMOVED_FILES_RECORDS,
} from '../../store.js';
import { HANDLER_COMMITTED, LEASE_LOST, TOO_LATE, WRONG_ISOLATION } from '../failures.js';

/**
 * The settings of a routine that TypeScript calls. They apply to all that it calls, and need no session. Each statement
 * is written for an index and a nested loop, so the planner is left no other choice, and plans it only once.
 *
 * With `a = b`, the planner may still read the whole of a table that was empty when it planned. So a join on an index's
 * first column is `a = ANY (ARRAY[b])`. On a later column that could become a filter, so the join is a subquery whose
 * LIMIT or OFFSET 0 keeps it from being flattened.
 */
const ENTRY_POINT = `SET search_path FROM CURRENT SET plan_cache_mode = force_generic_plan SET jit = off
  SET enable_seqscan = off SET enable_bitmapscan = off SET enable_hashjoin = off SET enable_mergejoin = off
  SET max_parallel_workers_per_gather = 0`;

const TUNING = {
  /** With more arrivals than this since a bookmark, it is cheaper to find the fronts afresh. */
  MAX_ARRIVALS: 5000,
  /** With more than this, a bookmark is saved even if its fronts have not moved. */
  MANY_ARRIVALS: 100,
  /** A task with more fronts than this has none in its bookmark, since every write would have to check them all. */
  MAX_FRONTS: 200,
  /** A claim surveys every task of up to this many. It also surveys this many spare ones, whose work others may be taking. */
  FEW_TASKS: 12,
  /** A sweep folds the tallies once there are this many more than one for each task, and at most `MAX_FOLDED` at once. */
  SPARE_TALLIES: 100,
  MAX_FOLDED: 50_000,
  /** The most entries of dropped journals that are deleted at once. */
  PURGED_ROWS: 10_000,
  /** The most operations that one step admits at all gates together. Sweeps admit the rest. */
  MAX_ADMITTED: 5000,
  /** A list scans `LIST_SCAN` numbers of the counter if its best index has a whole window within `DENSE_WINDOW` of them. */
  LIST_SCAN: 100_000,
  DENSE_WINDOW: 30_000,
  /** How many children one call counts. */
  COUNTED_CHILDREN: 20_000,
  /** An operation can be numbered after one that was created this much later, if its write was slow. */
  CREATION_SKEW_MS: limits.PATIENCE_MS + 1000,
};

const VARIABLES: Record<string, string | number> = {
  ...limits,
  ...TUNING,
  ALLOWED_STATUSES: JSON.stringify(ALLOWED_STATUSES),
  ...{ ENTRY_POINT, ENDED_ENTRY, LATE_WINDOW, HANDLER_COMMITTED, LEASE_LOST, TOO_LATE, TOO_OLD, WRONG_ISOLATION },
  ...{ ABANDONED_FILES_RECORDS, FAILURES_RECORDS, REMOVED_FILES_RECORDS, INPUT_MARK },
  ...{ CANCELED_CODE: CANCELED.code, CANCELED_ERROR: CANCELED.error },
  ...{ EXPIRED_CODE: EXPIRED.code, EXPIRED_ERROR: EXPIRED.error },
};

export function fillVariables(sql: string): string {
  return sql.replace(/(?<!:):('?)([A-Z][A-Z_]+)\1/g, (_, quoted: string, name: string) => {
    const value = VARIABLES[name];
    if (value === undefined) throw new Error(`The SQL variable :${name} is not defined. Add it to variables.ts.`);
    return quoted ? pg.escapeLiteral(String(value)) : String(value);
  });
}
