/** The status records behind the dashboard. They last an hour at most, so their format may change between releases. */
import type { Tally } from '../telemetry/metrics.js';

export const STEP_MS = 5000;
/** A worker that is not heard from for this long is no longer listed. */
export const ALIVE_MS: number = 3 * STEP_MS;
export const HISTORY_MINUTES = 60;

export const WORKERS_RECORDS = 'workers';
export interface WorkerRecord {
  name: string;
  tasks: string[];
  running: number;
  capacity: number;
  startedAt: number;
  remote?: true;
}

export const HISTORY_RECORDS = 'history';
/** One process's tallies for a step, or the queue depths at the step's end. Steps are numbered from the Unix epoch. */
export interface HistoryRecord {
  step: number;
  tallies?: Record<string, Tally>;
  queued?: Record<string, number>;
}
