/** The shapes that callers see, whatever the protocol. */

export const STATUSES = ['queued', 'running', 'succeeded', 'failed', 'canceled'] as const;
export type Status = (typeof STATUSES)[number];

export function hasEnded(status: Status): boolean {
  return status !== 'queued' && status !== 'running';
}

/** Each call to a webhook is an operation of this task. */
export const WEBHOOK_TASK = 'raincheck.webhook';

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
  status: Status;
  attempt: number;
  progress?: Progress;
  /** About how many operations go first. */
  ahead?: number;
  /** When it is expected to end. */
  eta?: string;
  /** What keeps a queued operation from starting, other than the queue. */
  waitsFor?: 'delay' | 'sender' | 'stream';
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

/** What `ctx.file` resolves to. `url` is relative to the result's URL. */
export interface FileLink {
  name: string;
  type: string;
  size: number;
  url: string;
}

/** The start of every `FileLink.url`. It is relative to `v1/operations/{id}/result`, so it works under any prefix. */
export const FILE_URL_PREFIX = '../../../v1/files/';

export interface Problem {
  title: string;
  status: number;
  code: string;
  detail: string;
  error: OperationError;
}

/** A time as it goes on the wire. */
export function iso<Time extends number | null | undefined>(time: Time): Time extends number ? string : undefined {
  return (typeof time === 'number' ? new Date(time).toISOString() : undefined) as ReturnType<typeof iso<Time>>;
}
