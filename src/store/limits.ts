/** The limits that every store keeps. SQL routines and Lua scripts get their values from here too. */

/** The longest that a verb waits for a store that is dead, frozen or locked. */
export const PATIENCE_MS = 4000;
/** One write takes at most this much of each verb, so that it never blocks the store for long. */
export const BATCH_ITEMS = 1000;
export const BATCH_BYTES: number = 16 * 2 ** 20;
/**
 * A claim stops once its inputs reach this size, and tells the worker to claim again. Its answer must arrive within
 * `PATIENCE_MS` even on a busy machine or a slow link, because a later one leaves leases that no worker holds.
 */
export const CLAIM_BYTES: number = 4 * 2 ** 20;
/** The most operations that one claim fails for not having started in time. */
export const EXPIRY_BATCH = 500;
/** The most held numbers of one sender that a single step releases. `sweep` releases the rest. */
export const RELEASE_BATCH = 500;

/** The most due timers that one sweep examines as it looks past a crowd. */
export const TIMER_WINDOW = 10_000;

/** `ahead` is counted up to here and no further, so that it costs the same behind any backlog. */
export const AHEAD_CAP = 1000;
/** The weight of the latest attempt in a task's mean run time. */
export const RUN_TIME_SMOOTHING = 0.2;
/** How long an idempotency key outlives its operation. */
export const KEY_AFTERLIFE_MS: number = 24 * 3_600_000;
/** The most operations that one page of a list looks at, so that a rare match costs no more than a common one. */
export const LIST_WINDOW = 2000;
/** The same for Redis, where every other client waits while a script runs. */
export const REDIS_LIST_WINDOW = 500;

/** The most children in one append. A write takes appends until it has this many. */
export const CHILD_BATCH = 500;

export const MAX_GATES = 5;
export const MAX_TAGS = 20;
/** The most operations that one step lets through one gate. `sweep` admits the rest. */
export const ADMIT_BATCH = 500;

/** The most follow-ups that one operation keeps. They gather where many callers share an operation by its identity. */
export const MAX_FOLLOW_UPS = 100;
/** The most follow-ups that one Redis script accepts. It leaves the rest pending, for later scripts. */
export const REDIS_FOLLOW_UP_BATCH = 500;
/** How long a line of follow-ups waits for an earlier position that is still open. */
export const LINE_PATIENCE_MS: number = 7 * 24 * 3_600_000;
/** The most open positions that a line looks through for one to wait for, which bounds the cost of an ending. */
export const LINE_LOOKAHEAD = 1000;

/** The most entries in each list that `Oversight` gives. */
export const TROUBLE_LIMIT = 100;
/** The most dead letters of one task that are grouped by cause: those that failed last. */
export const GROUPED_DEAD_LETTERS = 10_000;
/** The most pairs of a tenant and a priority in one task that are looked at for `waitingSince`. */
export const WATCHED_FRONTS = 1000;
/** How many of the operations behind a blocked stream or a sender's gap are named. */
export const SHOWN_BEHIND = 5;
/** A sender's held numbers are counted up to here. */
export const HELD_CAP = 1000;

/** Storing N status records also deletes up to N plus this many expired ones, so that they cannot pile up. */
export const EXTRA_EXPIRED_RECORDS = 100;
/** How long a status record about a folder of files is kept, unless it is deleted. */
export const FILES_RECORD_MS: number = 30 * 24 * 3_600_000;
