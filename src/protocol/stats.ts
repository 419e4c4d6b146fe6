/** What an admin is shown of the whole deployment. Times are ISO 8601. */

/** `GET /v1/stats` */
export interface Stats {
  now: string;
  /** The tasks that this server knows, and any other that has operations. Sorted by name. */
  tasks: TaskStats[];
  /** The live processes that take work. */
  workers: WorkerStats[];
  schedules: { task: string; cron: string; timezone?: string; next?: string }[];
}

export interface TaskStats {
  task: string;
  /** False for Raincheck's own tasks, and for one that has operations but that this server does not know. */
  submittable: boolean;
  paused: boolean;
  queued: number;
  /** The queued operations that wait only for a worker. */
  ready: number;
  /** Operations that a worker is running now. */
  running: number;
  /** Operations that wait for a sleep, a signal or children. Their status is `running`, but they hold no slot. */
  waiting: number;
  /** Dead letters. */
  failed: number;
  /** How long the next in line has waited. */
  oldestWaitMs?: number;
  /** Live workers that take it. */
  workers: number;
}

export interface WorkerStats {
  name: string;
  tasks: string[];
  running: number;
  capacity: number;
  startedAt: string;
  seenAt: string;
  /** It reaches only a gateway. */
  remote?: true;
}

/** `GET /v1/stats/trouble`. Each list has up to 100 entries. */
export interface TroubleStats {
  /** By task and code, largest first, from each task's newest 10,000. `id`, `message` and `at` are of the newest. */
  deadLetters: { task: string; code: string; count: number; id: string; message: string; at: string }[];
  /** `id` is the failed operation, and `behind` counts those that wait for it. */
  blockedStreams: { tenant: string; stream: string; key: string; id: string; position: number; behind: number }[];
  /** `missing` is the sequence number that the sender's `held` submits wait for, until the time `until`. */
  heldSenders: { tenant: string; sender: string; missing: number; held: number; until: string }[];
}

/** `GET /v1/stats/history?minutes=N`, for up to 60 minutes: 15 by default. */
export interface History {
  /** When the first step begins. The last is the latest that is complete. */
  from: string;
  stepMs: number;
  /** Only tasks with something to show. Each series has one entry for each step. */
  tasks: ({ task: string } & Series)[];
}

/** Null means that there was nothing to measure in that step. */
export interface Series {
  queued: (number | null)[];
  succeeded: number[];
  /** Operations that became dead letters. */
  failed: number[];
  /** Attempts that failed and will be repeated. */
  retried: number[];
  /** Means, over the attempts that started or ended in the step. */
  waitMs: (number | null)[];
  runMs: (number | null)[];
}

/** `POST /v1/tasks/{task}/pause` and `/resume` */
export interface Pause {
  task: string;
  paused: boolean;
}
