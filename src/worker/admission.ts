/**
 * Limits each claim to what the runner can start. A claim can limit a task but cannot choose the tenant, so any attempt
 * of an isolated (at-most-once) task may need a new process. The limits of those tasks must therefore add up to no more
 * than the runner's isolated slots. If there are more such tasks than slots, claims rotate through them.
 */
import { dealTurns } from '../lifecycle/turns.js';
import type { Claim, ClaimAnswer, ClaimableTask } from './port.js';
import type { Runner } from './runner.js';

export type Demand = Pick<Claim, 'limit' | 'tasks'>;

export class Admission {
  /** The isolated tasks, in the order of their next turns. */
  readonly #rotation: Set<string>;
  /** Isolated tasks whose last claim reached its limit, so more of their work may be queued. */
  readonly #backlogged = new Set<string>();
  /** Isolated tasks that no claim has asked for since the last hint of work. */
  #unchecked = new Set<string>();
  #hintedAt = 0;

  constructor(private readonly runner: Pick<Runner, 'unrunnableTasks' | 'isolatedTasks' | 'isolatedSlots'>) {
    this.#rotation = new Set(runner.isolatedTasks);
  }

  /** True if a limit may have left work behind. */
  get hasMore(): boolean {
    if (this.#backlogged.size + this.#unchecked.size === 0 || this.runner.isolatedSlots <= 0) return false;
    return [...this.#backlogged, ...this.#unchecked].some((task) => !this.runner.unrunnableTasks.has(task));
  }

  hinted(): void {
    if (this.#rotation.size === 0) return;
    this.#hintedAt = performance.now();
    if (this.#unchecked.size < this.#rotation.size) this.#unchecked = new Set(this.#rotation);
  }

  /** Whether a claim may have left the task out only because it was not the task's turn. */
  takesTurns(task: string): boolean {
    return this.#rotation.has(task) && this.#rotation.size > this.runner.isolatedSlots;
  }

  /** Whether a claim could soon ask for the task. */
  takes(task: string): boolean {
    return !this.runner.unrunnableTasks.has(task) && (!this.#rotation.has(task) || this.runner.isolatedSlots > 0);
  }

  /** The tasks that a claim may ask for, with their limits. It changes nothing, since the write may fail. */
  admit(tasks: ClaimableTask[]): ClaimableTask[] {
    const { unrunnableTasks } = this.runner;
    const runnable = unrunnableTasks.size === 0 ? tasks : tasks.filter(({ name }) => !unrunnableTasks.has(name));
    if (this.#rotation.size === 0) return runnable;
    const limits = this.#shareSlots(new Set(runnable.map(({ name }) => name)));
    return runnable.flatMap((task) => {
      const limit = limits.get(task.name);
      return this.#rotation.has(task.name) ? (limit ? { ...task, limit } : []) : task;
    });
  }

  claimed({ tasks, limit: total }: Demand, { acceptedTasks, claimed }: ClaimAnswer, sentAt: number): void {
    if (this.#rotation.size === 0) return;
    for (const task of acceptedTasks) if (this.#rotation.has(task)) this.#unchecked.add(task);
    const limits = new Map(tasks.map(({ name, limit }) => [name, limit]));
    for (const name of [...this.#rotation].filter((each) => limits.has(each))) {
      const taken = claimed.filter(({ task }) => task === name).length;
      // If other tasks filled the claim, this task may still have work.
      if (taken === 0 && claimed.length === total) continue;
      if (taken === limits.get(name)) this.#backlogged.add(name);
      else this.#backlogged.delete(name);
      if (sentAt >= this.#hintedAt) this.#unchecked.delete(name);
      this.#rotation.delete(name);
      this.#rotation.add(name);
    }
  }

  /** At least half of the slots go to tasks in rotation, one each. The rest go to the backlogged tasks. */
  #shareSlots(candidates: Set<string>): Map<string, number> {
    const slots = Math.max(0, this.runner.isolatedSlots);
    const lanes = [...this.#rotation].filter((name) => candidates.has(name)).map((name) => ({ name, size: slots }));
    const backlogged = lanes.filter(({ name }) => this.#backlogged.has(name));
    const inTurn = lanes.slice(0, backlogged.length > 0 ? Math.ceil(slots / 2) : slots);
    const limits = new Map<string, number>();
    for (const { name } of [...inTurn, ...dealTurns(backlogged.length > 0 ? backlogged : lanes, slots - inTurn.length)])
      limits.set(name, (limits.get(name) ?? 0) + 1);
    return limits;
  }
}
