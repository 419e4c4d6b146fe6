/**
 * Keeps a claim to what the runner can start. A claim can limit a task but cannot choose its tenant, so any attempt of
 * a rationed task may need a process, and their limits together must fit the ration. When there are more such tasks
 * than that, successive claims go round them.
 */
import { dealTurns } from '../lifecycle/turns.js';
import type { Claim, ClaimableTask, Written } from './port.js';
import type { Runner } from './runner.js';

export type Demand = Pick<Claim, 'limit' | 'tasks'>;

export class Admission {
  /** The rationed tasks, in the order of their next turns. */
  readonly #rotation: Set<string>;
  /** Those that took all that they were allowed. */
  readonly #backlogged = new Set<string>();
  /** Those that no claim has asked for since there was last a hint of work. */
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

  /** Whether a claim may have left the task out, for no other reason than that it was not its turn. */
  takesTurns(task: string): boolean {
    return this.#rotation.has(task) && this.#rotation.size > this.runner.isolatedSlots;
  }

  /** Whether the task could be in some claim soon. */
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

  claimed({ tasks, limit: total }: Demand, { accepted, claimed }: Written, sentAt: number): void {
    if (this.#rotation.size === 0) return;
    // What is submitted in this process brings no hint, since a claim rides on its write.
    for (const each of accepted)
      if (each.kind !== 'refused' && this.#rotation.has(each.operation.task)) this.#unchecked.add(each.operation.task);
    const limits = new Map(tasks.map(({ name, limit }) => [name, limit]));
    for (const name of [...this.#rotation].filter((each) => limits.has(each))) {
      const taken = claimed.filter(({ task }) => task === name).length;
      // A claim that was full says nothing of a task whose turn did not come.
      if (taken === 0 && claimed.length === total) continue;
      if (taken === limits.get(name)) this.#backlogged.add(name);
      else this.#backlogged.delete(name);
      if (sentAt >= this.#hintedAt) this.#unchecked.delete(name);
      this.#rotation.delete(name);
      this.#rotation.add(name);
    }
  }

  /** Tasks get one each in turn, with at least half of the ration. The rest goes to those that are known to be busy. */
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
