/** The shapes that callers see, whatever the protocol. */

export const STATUSES = ['queued', 'running', 'succeeded', 'failed', 'canceled'] as const;
export type Status = (typeof STATUSES)[number];

export function hasEnded(status: Status): boolean {
  return status !== 'queued' && status !== 'running';
}

/** Each call to a webhook is an operation of this task. */
export const WEBHOOK_TASK = 'raincheck.webhook';

/** A batch is an operation of this task, and so is a schedule that was made at run time. */
export const BATCH_TASK = 'raincheck.batch';
export const SCHEDULE_TASK = 'raincheck.schedule';

/** The journals of these tasks' operations hold no steps. */
export function isOwnFlow(task: string): boolean {
  return task === BATCH_TASK || task === SCHEDULE_TASK;
}

/** What keeps a queued operation from starting, other than the queue. */
export const HOLDS = ['delay', 'sender', 'stream', 'parent', 'tenant_limit', 'key_limit'] as const;

/** What a running operation waits for, while it holds no slot. */
export type Wait = 'sleep' | 'signal' | 'children';

export interface Progress {
  done: number;
  total?: number;
  message?: string;
}

export interface OperationError {
  code: string;
  message: string;
  /** What the handler threw, with its stack, or how its process ended. Only admins see it. */
  detail?: string;
}

export interface Operation {
  id: string;
  task: string;
  /** Only admins see it, and only if it is not `default`. */
  tenant?: string;
  /** The operation whose handler started it. */
  parent?: string;
  tags?: string[];
  status: Status;
  attempt: number;
  progress?: Progress;
  /** About how many operations go first. */
  ahead?: number;
  /** When it is expected to end. */
  eta?: string;
  /** What keeps a queued operation from starting, other than the queue, or what a running one waits for. */
  waitsFor?: (typeof HOLDS)[number] | Wait;
  /** When a waiting operation goes on, unless a signal or a child wakes it first. */
  wakesAt?: string;
  /** Its place in its stream. */
  position?: number;
  createdAt: string;
  startedAt?: string;
  finishedAt?: string;
  keptUntil?: string;
  resourceLocation?: string;
  error?: OperationError;
  /** Only where it was asked for. */
  input?: unknown;
  /** Only in the answer to a submit whose `identity` already had this operation. A reopened one runs again. */
  reused?: 'shared' | 'reopened';
}

export interface OperationList {
  operations: Operation[];
  next: string | null;
}

export type Outcome<Result = unknown> = { position: number; id: string } & (
  | { status: 'succeeded'; result: Result; error?: undefined }
  | { status: 'failed' | 'canceled'; result?: undefined; error: OperationError }
);

/** Positions that were deleted before they were read. */
export interface Gap {
  from: number;
  to: number;
}

export interface OutcomePage<Result = unknown> {
  outcomes: Outcome<Result>[];
  next: number;
  skipped?: Gap[];
}

export interface Attempt {
  attempt: number;
  /** Only admins see it. */
  worker?: string;
  startedAt: string;
  finishedAt?: string;
  error?: OperationError;
}

export const STEP_KINDS = ['step', 'sleep', 'signal', 'call', 'map', 'submit'] as const;
export const STEP_STATUSES = ['waiting', 'succeeded', 'failed', 'canceled', 'timed_out'] as const;

/** A step appears once something about it is stored, so a `ctx.step` does not while its first try runs. */
export interface Step {
  name: string;
  kind: (typeof STEP_KINDS)[number];
  status: (typeof STEP_STATUSES)[number];
  startedAt: string;
  finishedAt?: string;
  /** When a sleep ends, a wait times out, or a step is tried again. */
  until?: string;
  /** How many times a step has thrown. */
  failures?: number;
  /** The value of a step or a signal, or the result of a call. */
  value?: unknown;
  /** Why it failed, or why its last try did. */
  error?: OperationError;
  /** The operation that a call or a submit started. */
  child?: string;
  /** A map's children. */
  done?: number;
  total?: number;
}

export interface StepList {
  steps: Step[];
  next: string | null;
}

/** An operation's stored children, by status. `running` leaves out those that are `waiting`. */
export interface ChildCounts {
  counts: Record<Status | 'waiting', number>;
  /** Many children take a while to count, so they are counted less often. */
  countedAt: string;
}

/** Positions rise, and are 1, 2, 3… until something is withdrawn. */
export interface OutputValue<Value = unknown> {
  position: number;
  value: Value;
}

/** Output was withdrawn. Only the first `keep` values that the reader holds still stand. */
export interface OutputReset {
  keep: number;
}

export interface OutputPage<Value = unknown> {
  /** Obey it before adding `output`. */
  reset?: OutputReset;
  output: OutputValue<Value>[];
  /** The `after` of the next request. */
  next: number;
  /** The operation has ended, and there is no output after this page. */
  done: boolean;
}

export type OutputEvent<Value = unknown> =
  ({ type: 'output' } & OutputValue<Value>) | ({ type: 'reset' } & OutputReset);

export interface LogLine {
  time: string;
  level: 'debug' | 'info' | 'warn' | 'error';
  message: string;
  attempt: number;
  fields: Record<string, unknown>;
}

export interface LogPage {
  logs: LogLine[];
  /** The `after` of the next request. */
  next: number;
  /** The operation has ended, so no line follows. */
  done: boolean;
}

/** What `ctx.file` resolves to. `url` is relative to the result's URL. */
export interface FileLink {
  name: string;
  type: string;
  size: number;
  url: string;
}

/** The start of every `FileLink.url`. It is relative to `v1/operations/{id}/result`, so it works under any prefix. */
export const FILE_URL_PREFIX = '../../../v1/files/';

export interface BatchResult {
  succeeded: number;
  /** Canceled children count too. */
  failed: number;
  /** JSON Lines: a `BatchOutcome` for each input, in their order. */
  results: FileLink;
}

export type BatchOutcome<Result = unknown> = { index: number; id: string } & (
  | { status: 'succeeded'; result: Result; error?: undefined }
  | { status: 'failed' | 'canceled'; result?: undefined; error: OperationError }
);

export interface ScheduleRequest<Input = unknown> {
  task: string;
  /** Five fields, or six with the seconds first. */
  cron: string;
  /** An IANA name. Default: `UTC`. */
  timezone?: string;
  input?: Input;
  /** What to do about a tick that is more than a minute late. Default: `latest`, which runs the last one once. */
  missed?: 'latest' | 'skip';
}

export interface Schedule extends Required<ScheduleRequest> {
  name: string;
  /** Its next tick. */
  next: string | null;
}

export interface ScheduleList {
  schedules: Schedule[];
  next: string | null;
}

/** Names either an operation or a task. */
export interface TokenRequest {
  operation?: string;
  task?: string;
  /** A duration with its unit. Default: `15m`. At most `24h`. */
  ttl?: string;
  /** For an admin: whose operations a task's token submits. */
  tenant?: string;
}

export interface Token {
  token: string;
  expiresAt: string;
}

export interface Problem {
  title: string;
  status: number;
  code: string;
  detail: string;
  error: OperationError;
  /** The first 50, for a value that does not fit its schema or a submit that lacks files. */
  issues?: Issue[];
}

/** What is wrong with one field of a request. */
export interface Issue {
  /** `input`, a signal's `value` or `uploads`, and then the names and indexes that lead to the field. */
  path: (string | number)[];
  message: string;
}

/** A cache of one: the operations of one commit share their times. */
let latest = { time: Number.NaN, text: '' };

/** A time as it goes on the wire. */
export function iso<Time extends number | null | undefined>(time: Time): Time extends number ? string : undefined {
  if (typeof time === 'number' && time !== latest.time) latest = { time, text: new Date(time).toISOString() };
  return (typeof time === 'number' ? latest.text : undefined) as ReturnType<typeof iso<Time>>;
}
