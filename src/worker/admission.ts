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
  readonly #circle: Set<string>;
  /** Those that took all that they were allowed. */
  readonly #busy = new Set<string>();
  /** Those that no claim has asked for since there was last a hint of work. */
  #unasked = new Set<string>();
  #hintedAt = 0;

  constructor(private readonly runner: Pick<Runner, 'unable' | 'rationed' | 'ration'>) {
    this.#circle = new Set(runner.rationed);
  }

  /** True if a limit may have left work behind. */
  get hasMore(): boolean {
    if (this.#busy.size + this.#unasked.size === 0 || this.runner.ration <= 0) return false;
    return [...this.#busy, ...this.#unasked].some((task) => !this.runner.unable.has(task));
  }

  hinted(): void {
    if (this.#circle.size === 0) return;
    this.#hintedAt = performance.now();
    if (this.#unasked.size < this.#circle.size) this.#unasked = new Set(this.#circle);
  }

  /** Whether a claim may have left the task out, for no other reason than that it was not its turn. */
  takesTurns(task: string): boolean {
    return this.#circle.has(task) && this.#circle.size > this.runner.ration;
  }

  /** Whether the task could be in some claim soon. */
  takes(task: string): boolean {
    return !this.runner.unable.has(task) && (!this.#circle.has(task) || this.runner.ration > 0);
  }

  /** The tasks that a claim may ask for, with their limits. It changes nothing, since the write may fail. */
  admit(tasks: ClaimableTask[]): ClaimableTask[] {
    const { unable } = this.runner;
    const able = unable.size === 0 ? tasks : tasks.filter(({ name }) => !unable.has(name));
    if (this.#circle.size === 0) return able;
    const limits = this.#share(new Set(able.map(({ name }) => name)));
    return able.flatMap((task) => {
      const limit = limits.get(task.name);
      return this.#circle.has(task.name) ? (limit ? { ...task, limit } : []) : task;
    });
  }

  claimed({ tasks, limit: total }: Demand, { accepted, claimed }: Written, sentAt: number): void {
    if (this.#circle.size === 0) return;
    // What is submitted in this process brings no hint, since a claim rides on its write.
    for (const each of accepted)
      if (each.kind !== 'refused' && this.#circle.has(each.operation.task)) this.#unasked.add(each.operation.task);
    const limits = new Map(tasks.map(({ name, limit }) => [name, limit]));
    for (const name of [...this.#circle].filter((each) => limits.has(each))) {
      const taken = claimed.filter(({ task }) => task === name).length;
      // A claim that was full says nothing of a task whose turn did not come.
      if (taken === 0 && claimed.length === total) continue;
      if (taken === limits.get(name)) this.#busy.add(name);
      else this.#busy.delete(name);
      if (sentAt >= this.#hintedAt) this.#unasked.delete(name);
      this.#circle.delete(name);
      this.#circle.add(name);
    }
  }

  /** Tasks get one each in turn, with at least half of the ration. The rest goes to those that are known to be busy. */
  #share(candidates: Set<string>): Map<string, number> {
    const ration = Math.max(0, this.runner.ration);
    const lanes = [...this.#circle].filter((name) => candidates.has(name)).map((name) => ({ name, size: ration }));
    const busy = lanes.filter(({ name }) => this.#busy.has(name));
    const inTurn = lanes.slice(0, busy.length > 0 ? Math.ceil(ration / 2) : ration);
    const limits = new Map<string, number>();
    for (const { name } of [...inTurn, ...dealTurns(busy.length > 0 ? busy : lanes, ration - inTurn.length)])
      limits.set(name, (limits.get(name) ?? 0) + 1);
    return limits;
  }
}
