/** The status records behind the dashboard. They soon expire, so their format may change between releases. */
import { WORKER_FORMAT, WORKERS_RECORDS } from '../backend/old-workers.js';
import type { Cause } from '../lifecycle/causes.js';
import type { StatusRecord } from '../store/store.js';
import type { Tally } from '../telemetry/metrics.js';

export const STEP_MS = 5000;
/** A worker that is not heard from for this long is lost. */
export const ALIVE_MS: number = 3 * STEP_MS;
export const HISTORY_MINUTES = 60;
/** How long a lost worker is remembered. */
export const LOST_MS: number = HISTORY_MINUTES * 60_000;

/** The same records, kept for longer. A worker that has one of these and none of those is lost. */
export const UNSTOPPED_WORKERS_RECORDS = 'unstopped-workers';
export interface WorkerRecord {
  name: string;
  tasks: string[];
  running: number;
  capacity: number;
  startedAt: number;
  remote?: true;
}

export function workerRecords(id: string, worker: WorkerRecord, hasStopped: boolean): StatusRecord[] {
  const text = JSON.stringify({ ...worker, format: WORKER_FORMAT });
  return [
    { kind: WORKERS_RECORDS, name: id, text, keepForMs: hasStopped ? 0 : ALIVE_MS },
    { kind: UNSTOPPED_WORKERS_RECORDS, name: id, text, keepForMs: hasStopped ? 0 : LOST_MS },
  ];
}

export const LAPSES_RECORDS = 'lapses';
/** The leases of one worker that a sweep took back. */
export interface LapsesRecord {
  worker: string;
  count: number;
  /** The first `SHOWN_LEASES` of them. */
  ids: string[];
}
export const SHOWN_LEASES = 20;

export const RETRIES_RECORDS = 'retries';
/** The attempts of one task that failed for one cause in one process, and were to be repeated. */
export interface RetriesRecord extends Cause {
  task: string;
  failures: number;
  since: number;
  at: number;
  /** The latest operations that failed, oldest first, each with the number of that attempt. */
  attempts: [id: string, attempt: number][];
  /** When the last of their next attempts is due. */
  dueAt: number;
  /** Set once there have been more than `attempts` can hold. */
  isPartial?: true;
}

export const HISTORY_RECORDS = 'history';
/** What a gateway reads from the store at the end of each step, by task. A task that is left out had 0. */
export const SAMPLED = ['queued', 'running', 'waiting', 'oldestWaitMs'] as const;
export type Sample = Record<(typeof SAMPLED)[number], Record<string, number>>;
/** One process's tallies for a step, or the step's sample. Steps are numbered from the Unix epoch. */
export interface HistoryRecord extends Partial<Sample> {
  step: number;
  tallies?: Record<string, Tally>;
}
