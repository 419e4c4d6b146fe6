/** The records that processes leave in the store for the dashboard. They last an hour at most, so they are no stored format. */
import type { Tally } from '../telemetry/metrics.js';

export const STEP_MS = 5000;
export const HISTORY_MINUTES = 60;

export const WORKERS_RECORDS = 'workers';
export interface WorkerRecord {
  name: string;
  tasks: string[];
  running: number;
  capacity: number;
  startedAt: number;
}

export const HISTORY_RECORDS = 'history';
/** One process's tallies for a step, or the depths at its end. A step is numbered from 1970. */
export interface HistoryRecord {
  step: number;
  tallies?: Record<string, Tally>;
  queued?: Record<string, number>;
}
