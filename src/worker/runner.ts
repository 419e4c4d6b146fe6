import type { Blockage, Job, Report, StopReason } from './messages.js';

/** Where a worker's handlers run. */
export interface Runner {
  /** The tasks that it has nowhere to run at present. */
  readonly unrunnableTasks: ReadonlySet<string>;
  /** The tasks whose attempts may each need a new process. */
  readonly isolatedTasks: ReadonlySet<string>;
  /** How many more attempts of those tasks it can take. */
  readonly isolatedSlots: number;
  /** Resolves once it is ready. */
  start(listener: RunnerListener): Promise<void>;
  /**
   * Every job is answered by exactly one `ended` report, after a `started` one if it was given a process. `alone` asks
   * for a process that runs nothing else.
   */
  run(job: Job, alone: boolean): void;
  abort(key: number, reason: StopReason): void;
  /** Sends no more work to the attempt's process. */
  retire?(key: number): void;
  /** Sends no more work to the process of an attempt that is to be killed. Answers whether others may yet end there. */
  retireBeforeKill?(key: number): boolean;
  /** Stops an attempt by force, and so whatever shares its process. Answers whether anything does. */
  kill(key: number, cause: string): boolean;
  /** Hands back the jobs that have no process yet, and starts no more processes. */
  drain?(): void;
  close(): Promise<void>;
}

export interface RunnerListener {
  /** It may be able to take more than before. */
  ready(): void;
  report(report: Report): void;
  /** The attempt lost this time to other code. That is `certain` if another running attempt made the loop late. */
  delayed(key: number, ms: number, certain: boolean): void;
}

/** Tells the listener which of the attempts on one event loop a blockage has delayed. */
export function reportDelays(listener: RunnerListener, keys: ReadonlySet<number>, blockage: Blockage): void {
  const { blocker, ms, sampled } = blockage;
  // With no neighbour, code that belongs to no attempt is most likely a callback of this one's.
  if (blocker === 0 && keys.size === 1) return;
  for (const key of keys) if (key !== blocker) listener.delayed(key, ms, !sampled && keys.has(blocker));
}
