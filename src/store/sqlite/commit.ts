import { type Expiry, RUN_TIME_SMOOTHING } from '../store.js';
import type { Connection } from './connection.js';
import { GateRecords } from './gate-records.js';

/** A tenant's operations of one task: how many have the status `queued`, and how many of those can be claimed. */
export interface Lane {
  task: string;
  tenant: string;
  queued: number;
  ready: number;
}

/** What a commit adds to a task's counts, and its new mean run time if it has one. */
interface TaskChange {
  queued: number;
  ready: number;
  waiting: number;
  failed: number;
  meanRunMs?: number;
}

const CHANGE_TASK = `
  INSERT INTO ns_tasks (task, queued, ready, waiting, failed, mean_run_ms) VALUES (?, ?, ?, ?, ?, ?)
  ON CONFLICT DO UPDATE SET queued = queued + excluded.queued, ready = ready + excluded.ready,
    waiting = waiting + excluded.waiting, failed = failed + excluded.failed,
    mean_run_ms = coalesce(excluded.mean_run_ms, mean_run_ms)`;

const SAVE_COUNTER = 'UPDATE ns_store SET counter = ?, lag = max(lag, latest - ?), latest = max(latest, ?)';

/** One write transaction: its time, and the counters that it changes often and writes once. */
export class Commit {
  followedUp = false;
  /** Set once it has closed a group that has pending children. */
  closedGroups = false;
  /** Set once it has woken a suspended operation. */
  woke = false;
  /** Set once it has stored something that c089dab would misread. See the end of migration 2. */
  usesNewFeatures = false;
  /** How many held operations it has let through a gate. */
  admitted = 0;
  /** How soon a sweep has work at a gate because of it. */
  gateDueInMs: number | undefined;
  /** What it has failed for not having started in time. */
  expired: Expiry[] | undefined;
  readonly gates: GateRecords;
  readonly #lanes = new Map<string, Lane>();
  readonly #tasks = new Map<string, TaskChange>();
  #counter: number | undefined;

  constructor(
    readonly db: Connection,
    readonly now: number,
  ) {
    this.gates = new GateRecords(db);
  }

  gateIsDueIn(ms: number): void {
    this.gateDueInMs = Math.min(ms, this.gateDueInMs ?? ms);
  }

  nextNumber(): number {
    this.#counter ??= this.db.only<{ counter: number }>('SELECT counter FROM ns_store').counter;
    return ++this.#counter;
  }

  lane({ task, tenant }: { task: string; tenant: string }): Lane {
    const name = `${task}\0${tenant}`;
    let lane = this.#lanes.get(name);
    if (!lane) {
      lane = this.db.one<Lane>('SELECT * FROM ns_lanes WHERE task = ? AND tenant = ?', task, tenant);
      lane ??= { task, tenant, queued: 0, ready: 0 };
      this.#lanes.set(name, lane);
      // The task's totals lose the lane's old counts here, and gain its new ones in `saveCounters`.
      this.#addLane(lane, -1);
    }
    return lane;
  }

  addRunTime(task: string, ms: number): void {
    const change = this.#change(task);
    const mean = change.meanRunMs ?? meanRunMs(this.db, task) ?? ms;
    change.meanRunMs = mean + RUN_TIME_SMOOTHING * (ms - mean);
  }

  countSuspended(task: string, by: 1 | -1): void {
    this.#change(task).waiting += by;
  }

  countDeadLetter(task: string, by: 1 | -1): void {
    this.#change(task).failed += by;
  }

  /** Brings the tables up to date. Do not use an earlier `Lane` or `GateRow` afterwards. */
  saveCounters(): void {
    this.gates.save();
    for (const lane of this.#lanes.values()) {
      const { task, tenant, queued, ready } = lane;
      this.db.run('INSERT OR REPLACE INTO ns_lanes VALUES (?, ?, ?, ?)', task, tenant, queued, ready);
      this.#addLane(lane, 1);
    }
    for (const [task, { queued, ready, waiting, failed, meanRunMs }] of this.#tasks)
      this.db.run(CHANGE_TASK, task, queued, ready, waiting, failed, meanRunMs);
    if (this.#counter !== undefined) this.db.run(SAVE_COUNTER, this.#counter, this.now, this.now);
    if (this.usesNewFeatures) this.db.run('UPDATE ns_store SET new_features_used = 1 WHERE NOT new_features_used');
    this.#lanes.clear();
    this.#tasks.clear();
    this.#counter = undefined;
  }

  #addLane({ task, queued, ready }: Lane, sign: 1 | -1): void {
    const change = this.#change(task);
    change.queued += sign * queued;
    change.ready += sign * ready;
  }

  #change(task: string): TaskChange {
    const change = this.#tasks.get(task) ?? { queued: 0, ready: 0, waiting: 0, failed: 0 };
    this.#tasks.set(task, change);
    return change;
  }
}

function meanRunMs(db: Connection, task: string): number | undefined {
  const sql = 'SELECT mean_run_ms AS mean FROM ns_tasks WHERE task = ? AND mean_run_ms IS NOT NULL';
  return db.one<{ mean: number }>(sql, task)?.mean;
}
