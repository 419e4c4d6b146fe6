/**
 * While attempts are short, a worker would spend most of its time waiting for the store. So it then claims ahead of its
 * free slots, about as many as end during two claims, and the store works while the handlers do. Slow work is never
 * claimed ahead on purpose. If some turns up and fills the slots, `Unstarted` gives back what is waiting.
 */
import type { Claim, Claimed } from './port.js';

/** Claiming ahead begins after this many short attempts in a row. */
const STREAK = 100;
const MAX_AHEAD = 1000;
/** Each task in a claim has a fixed cost in the store, so when many have short work, a turn is this many attempts. */
const TURN = 100;
/** An attempt with a larger input and result does not count as short, which bounds the memory of what is claimed ahead. */
const SMALL_LENGTH = 16_384;

export interface PrefetchOptions {
  /** An attempt that takes less than this is short. */
  shortMs: number;
  /** The longest that a claimed attempt waits for a slot. */
  holdMs: number;
  /** Tasks whose starts must follow their claims closely: those with a rate limit, and at-most-once ones. */
  promptTasks: ReadonlySet<string>;
}

export class Prefetch {
  /** How many attempts to have waiting for a slot. */
  ahead = 0;
  #streak = 0;
  #endedSinceClaim = 0;
  /** The tasks that took all that their last turn allowed, in the order of their next turns. */
  readonly #backlogged = new Set<string>();

  constructor(private readonly options: PrefetchOptions) {}

  /**
   * For a claim of more than the `room` that is free. Its leases are provisional, so a crash charges no retry for what
   * had not begun. A prompt task gets at least one turn, and taking it ends the streak, so it cannot be starved.
   * Backlogged tasks take turns from one claim to the next, and every other task is in each claim.
   */
  beyond(claim: Claim, room: number): Claim {
    const { promptTasks } = this.options;
    const most = Math.max(1, room);
    const notInTurn = new Set([...this.#backlogged].slice(Math.max(2, Math.ceil(claim.limit / TURN))));
    const tasks = claim.tasks
      .filter(({ name, limit }) => limit !== undefined || !notInTurn.has(name))
      .map((task) => (promptTasks.has(task.name) ? { ...task, limit: Math.min(most, task.limit ?? most) } : task));
    return { ...claim, tasks, provisional: true };
  }

  isPrompt({ task }: Claimed): boolean {
    return this.options.promptTasks.has(task);
  }

  /** Returns true if there may be a backlog that another claim should take from at once. */
  claimed({ limit, tasks }: Claim, claimed: Claimed[]): boolean {
    if (claimed.some((each) => this.isPrompt(each) || each.input.length > SMALL_LENGTH)) this.#streak = 0;
    const isFull = claimed.length === limit;
    if (!isFull && this.#backlogged.size > 0) for (const { name } of tasks) this.#backlogged.delete(name);
    if (isFull && tasks.length > 1) this.#passTurns(tasks, claimed);
    const isWorthIt = this.#streak >= STREAK && (isFull || this.#backlogged.size > 0);
    // A large claim and a small one would otherwise alternate.
    this.ahead = isWorthIt ? Math.min(MAX_AHEAD, Math.max(2 * this.#endedSinceClaim, Math.floor(0.9 * this.ahead))) : 0;
    this.#endedSinceClaim = 0;
    return isWorthIt || (!isFull && this.#backlogged.size > 0);
  }

  ended(ranMs: number, resultLength: number): void {
    this.#endedSinceClaim++;
    if (ranMs < this.options.shortMs && resultLength <= SMALL_LENGTH) this.#streak++;
    else this.stop();
  }

  /** Claims no more ahead until there has been a new streak. */
  stop(): void {
    this.#streak = 0;
    this.ahead = 0;
  }

  /** Tasks take equal turns in a claim, so those that had more work got the same number, or one fewer. */
  #passTurns(tasks: Claim['tasks'], claimed: Claimed[]): void {
    const counts = new Map<string, number>();
    for (const { task } of claimed) counts.set(task, (counts.get(task) ?? 0) + 1);
    const fullTurn = Math.max(...counts.values()) - 1;
    for (const { name } of tasks) {
      const count = counts.get(name) ?? 0;
      // With more tasks than turns, one that got none may still have work.
      if (count === 0 && fullTurn === 0) continue;
      this.#backlogged.delete(name);
      if (count >= fullTurn) this.#backlogged.add(name);
    }
  }
}
