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
/** An attempt with a larger input or result does not count as short, which bounds the memory of what is claimed ahead. */
const SMALL_LENGTH = 16_384;
/** A worker that has prompt tasks breaks off claiming ahead this often, to check whether they have work. */
const PROMPT_EVERY_MS = 100;

export interface PrefetchOptions {
  /** An attempt that takes less than this is short. */
  shortMs: number;
  /** The longest that a claimed attempt waits for a slot. */
  holdMs: number;
  /** These are never claimed ahead. See `ServedTask.startsPromptly`. */
  promptTasks: ReadonlySet<string>;
}

export class Prefetch {
  #ahead = 0;
  #streak = 0;
  #endedSinceClaim = 0;
  #checkDueAt = 0;
  #claimedSincePrompt = Number.POSITIVE_INFINITY;
  /** The tasks that took all that their last turn allowed, in the order of their next turns. */
  readonly #backlogged = new Set<string>();
  /** The claims that left out a backlogged task. */
  readonly #narrowed = new WeakSet<Claim>();

  constructor(private readonly options: PrefetchOptions) {}

  /** How many attempts to have waiting for a slot. */
  get ahead(): number {
    return this.#isCheckDue ? 0 : this.#ahead;
  }

  get #isCheckDue(): boolean {
    return this.#ahead > 0 && this.options.promptTasks.size > 0 && performance.now() >= this.#checkDueAt;
  }

  /** For a claim of free slots. A check asks for prompt tasks alone, since the others could fill it. */
  within(given: Claim): Claim {
    if (!this.#isCheckDue) return given;
    const tasks = given.tasks.filter(({ name }) => this.options.promptTasks.has(name));
    return { ...given, ...(tasks.length > 0 && { tasks, limit: 1 }), isCheck: true };
  }

  /**
   * For a claim of more than the worker has slots for. Its leases are provisional, so a crash charges no retry for what
   * had not begun. Backlogged tasks take turns from one claim to the next, unless a broker's notices limit them.
   */
  beyond(given: Claim): Claim {
    const offered = given.tasks.filter(({ name }) => !this.options.promptTasks.has(name));
    const unlimited = new Set(offered.filter(({ limit }) => limit === undefined).map(({ name }) => name));
    const inLine = [...this.#backlogged].filter((name) => unlimited.has(name));
    const notInTurn = new Set(inLine.slice(Math.max(2, Math.ceil(given.limit / TURN))));
    const claim = { ...given, tasks: offered.filter(({ name }) => !notInTurn.has(name)), provisional: true };
    if (notInTurn.size > 0) this.#narrowed.add(claim);
    return claim;
  }

  /** Returns true if another claim should follow at once, since this one may have left work behind. */
  claimed(claim: Claim, claimed: Claimed[]): boolean {
    const hasPrompt = claimed.some(({ task }) => this.options.promptTasks.has(task));
    this.#claimedSincePrompt = hasPrompt ? 0 : this.#claimedSincePrompt + claimed.length;
    if (hasPrompt || claimed.some(({ input }) => input.length > SMALL_LENGTH)) this.stop();
    if (claim.isCheck) {
      this.#checkDueAt = performance.now() + PROMPT_EVERY_MS;
      return true;
    }
    const isFull = claimed.length === claim.limit;
    if (isFull) this.#passTurns(claim, claimed);
    else if (this.#backlogged.size > 0) for (const { name } of claim.tasks) this.#backlogged.delete(name);
    // Tasks take turns, so a prompt task may have more work until every task has had one since its last.
    const isClear = this.#streak >= STREAK && this.#claimedSincePrompt >= claim.tasks.length;
    const isWorthIt = isClear && (isFull || this.#narrowed.has(claim));
    // It shrinks slowly, or a large claim and a small one would alternate.
    const ahead = Math.max(2 * this.#endedSinceClaim, Math.floor(0.9 * this.#ahead));
    this.#ahead = isWorthIt ? Math.min(MAX_AHEAD, ahead) : 0;
    this.#endedSinceClaim = 0;
    return isWorthIt || claim.provisional === true;
  }

  ended(ranMs: number, resultLength: number): void {
    this.#endedSinceClaim++;
    if (ranMs < this.options.shortMs && resultLength <= SMALL_LENGTH) this.#streak++;
    else this.stop();
  }

  /** Claims no more ahead until there has been a new streak. */
  stop(): void {
    this.#streak = 0;
    this.#ahead = 0;
  }

  /** Tasks take equal turns in a claim, so those that had more work got the same number, or one fewer. */
  #passTurns({ tasks }: Claim, claimed: Claimed[]): void {
    if (tasks.length === 1) return;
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
