/** What a remote worker and a gateway send each other. See docs/worker-protocol.md. */
import type { FileLink, LogLine, OperationError, Progress } from './wire.js';

export const WORK_PATH = '/v1/work';
export const WORK_FILE_PATH = '/v1/work/file';
export const MAX_WORK_ITEMS = 1000;
/** A worker that waits is heard from this often, which keeps it on the list of live workers. */
export const MAX_CLAIM_WAIT_MS = 10_000;

/** A lease's text begins with this, which is all that a renewal or a file needs. */
export function shortLease({ id, fence }: { id: string; fence: string }): string {
  return `${id}.${fence}`;
}

export interface WorkerDescription {
  id: string;
  name: string;
  tasks: string[];
  capacity: number;
  running?: number;
  /** In milliseconds since 1970. */
  startedAt?: number;
}

export interface WorkRequest {
  worker: WorkerDescription;
  leaseMs?: number;
  renew?: { lease: string; progress?: Progress }[];
  report?: WorkReport[];
  claim?: { limit: number; waitMs?: number };
}

export type WorkStatus = 'ok' | 'again' | 'canceled' | 'lost';

export interface WorkAnswer {
  renewed: WorkStatus[];
  reported: Reported[];
  claimed: RemoteAttempt[];
  limits: { result: number; file: number };
  unknown?: { task: string; message: string }[];
}

export interface RemoteAttempt {
  lease: string;
  id: string;
  task: string;
  tenant: string;
  attempt: number;
  input: string;
  uploads?: Record<string, FileLink>;
  timeoutMs: number;
  traceparent?: string;
  serial?: true;
  alone?: true;
}

export interface WorkReport {
  lease: string;
  number: number;
  start?: boolean;
  output?: OutputItem[];
  logs?: ReportedLine[];
  step?: ReportedStep;
  end?: ReportedEnding;
}

export type OutputItem = { value: string; step?: string; replayed?: undefined } | { replayed: string };

export interface ReportedLine {
  level: LogLine['level'];
  message: string;
  fields?: string;
  time?: number;
}

export interface ReportedStep {
  name: string;
  outcome: ReportedOutcome;
  tookMs?: number;
  files?: FileLink[];
}

/** `thrown` describes the exception in the worker's own language. */
export type ReportedError =
  | { type: 'error'; code: string; message: string; detail?: string; retry?: boolean; thrown?: string }
  | { type: 'exception'; detail: string; thrown?: string };

export type ReportedOutcome =
  { type: 'result'; value: string } | ReportedError | { type: 'retry-later'; delayMs?: number; at?: number };

export type ReportedEnding = { files?: FileLink[]; blame?: string[] } & (
  | ReportedOutcome
  | { type: 'timeout'; shared?: boolean }
  | { type: 'handed-back'; begun: boolean }
  | { type: 'crashed'; detail: string; shared?: boolean }
  | { type: 'wait'; steps: string[] }
  | { type: 'step-error'; step: string }
);

/** What a handler is given for a step. */
export type GivenOutcome =
  | { type: 'result'; value: string }
  | ({ type: 'error' | 'exception'; thrown?: string } & OperationError)
  | { type: 'wait' };

export type Reported =
  | { status: WorkStatus; steps?: { name: string; outcome: GivenOutcome }[]; step?: GivenOutcome }
  | { status: 'refused'; error: OperationError };
