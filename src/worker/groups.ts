/** Which attempts may share a process. A process serves one group for life, since timers can outlast attempts. */
import { isBuiltIn } from '../task/task.js';
import type { Job } from './messages.js';

export interface Group {
  /**
   * `shared`: ordinary work. `moved`: a task that was seen to block or crash. `private`: one tenant's at-most-once work
   * of one task. `alone`: one attempt, of an operation that was in a process when it died.
   */
  kind: 'shared' | 'moved' | 'private' | 'alone';
  name: string;
}

export const SHARED: Group = { kind: 'shared', name: 'shared' };

/** Once this many tasks have been moved, any more join the last group. */
const MAX_MOVED_GROUPS = 8;
/** A task that blocks its event loop for this long, within one window, is moved. */
const BLOCKING_MS = 1000;
const WINDOW_MS = 60_000;

export interface SupervisedTask {
  name: string;
  atMostOnce: boolean;
}

export class Groups {
  readonly atMostOnce: ReadonlySet<string>;
  readonly #shared: Set<string>;
  readonly #moved = new Map<string, Group>();
  readonly #blocked = new Map<string, { ms: number; since: number }>();

  constructor(tasks: SupervisedTask[]) {
    this.atMostOnce = new Set(tasks.filter((task) => task.atMostOnce).map(({ name }) => name));
    this.#shared = new Set(tasks.filter((task) => !task.atMostOnce).map(({ name }) => name));
  }

  get anyShared(): boolean {
    return this.#shared.size > 0;
  }

  /** Whether any task's next attempt may need a process that is not running yet. */
  get anyIsolated(): boolean {
    return this.atMostOnce.size + this.#moved.size > 0;
  }

  /** Undefined for an at-most-once task, whose group depends on the tenant. */
  ofTask(task: string): Group | undefined {
    return this.#shared.has(task) ? SHARED : this.#moved.get(task);
  }

  of({ key, task, tenant, atMostOnce }: Job, alone: boolean): Group {
    if (alone) return { kind: 'alone', name: `alone ${key}` };
    // Built-in handlers run no user code, so tenants can safely share their processes.
    const group = atMostOnce ? undefined : this.ofTask(task);
    return group ?? { kind: 'private', name: `private ${task} ${isBuiltIn(task) ? '' : tenant}` };
  }

  /** Counts a blockage against the task. Returns true if the task has blocked for long enough to be moved. */
  blocked(task: string, ms: number, now: number): boolean {
    const before = this.#blocked.get(task);
    const tally = before && now - before.since < WINDOW_MS ? before : { ms: 0, since: now };
    tally.ms += ms;
    this.#blocked.set(task, tally);
    return tally.ms >= BLOCKING_MS;
  }

  /** Returns true if the task was moved. The last shared task stays, since it shares with no other task. */
  move(task: string): boolean {
    if (this.#shared.size === 1 || !this.#shared.delete(task)) return false;
    this.#moved.set(task, { kind: 'moved', name: `moved ${Math.min(MAX_MOVED_GROUPS, this.#moved.size + 1)}` });
    return true;
  }
}
