import type { JournalAnswer } from '../steps/host.js';
import type { Blockage, Job, Report, StopReason } from './messages.js';

/** Runs a worker's handlers. Only a runner with child processes needs the optional methods. */
export interface Runner {
  /** The tasks that no process can run at present. */
  readonly unrunnableTasks: ReadonlySet<string>;
  /** The tasks whose attempts may each need a new process. */
  readonly isolatedTasks: ReadonlySet<string>;
  /** How many more attempts of the isolated tasks it can take. */
  readonly isolatedSlots: number;
  /** Resolves once it is ready. */
  start(listener: RunnerListener): Promise<void>;
  /**
   * Every job gets exactly one `ended` report, after a `started` report if it was given a process. `alone` asks for a
   * process that runs nothing else.
   */
  run(job: Job, alone: boolean): void;
  abort(key: number, reason: StopReason): void;
  answer(key: number, number: number, answer: JournalAnswer): void;
  /** Sends no more work to the attempt's process. */
  retire?(key: number): void;
  /** Retires the process of an attempt that will be killed. Returns true if other attempts there may still finish. */
  retireBeforeKill?(key: number): boolean;
  /** Kills an attempt, along with any others in its process. Returns true if there were others. */
  kill(key: number, cause: string): boolean;
  /** Hands back the jobs that have no process yet, and starts no more processes. */
  drain?(): void;
  close(): Promise<void>;
}

export interface RunnerListener {
  /** The runner may now be able to take more work. */
  ready(): void;
  report(report: Report): void;
  /** Other code delayed the attempt by `ms`. It is `certain` if another running attempt made the heartbeat late. */
  delayed(key: number, ms: number, certain: boolean): void;
}

/** Tells the listener which of the attempts on one event loop a blockage has delayed. */
export function reportDelays(listener: RunnerListener, keys: ReadonlySet<number>, blockage: Blockage): void {
  const { blocker, ms, sampled } = blockage;
  // If only one attempt is running, code that belongs to no attempt is most likely one of its callbacks.
  if (blocker === 0 && keys.size === 1) return;
  for (const key of keys) if (key !== blocker) listener.delayed(key, ms, !sampled && keys.has(blocker));
}
