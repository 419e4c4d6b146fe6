/**
 * While attempts are short, a worker would spend most of its time waiting for the gateway. So it then claims ahead of its
 * free slots, about as many as end in two round trips. Slow work is never claimed ahead on purpose: if some turns up and
 * fills the slots, what is waiting goes back for other workers. Its leases are provisional all that time.
 */
import type { Claim, Claimant, Claimed } from '../port.js';
import { type Confirmations, isAtMostOnce, mustConfirm } from './confirmations.js';

const SHORT_MS = 50;
/** Claiming ahead begins after this many short attempts in a row. */
const STREAK = 100;
const MAX_AHEAD = 250;

interface Held {
  claim: Claim;
  claimed: Claimed[];
  /** No later than the leases began. */
  since: number;
  heldAt: number;
}

export class Prefetch {
  readonly #held: Held[] = [];
  readonly #startedAt = new WeakMap<object, number>();
  #streak = 0;
  #endedSinceClaim = 0;
  /** The worker has no demand while it is full, so its tasks are taken from the last one. */
  #latest: Claim | undefined;
  /** The part of the claim in flight that the worker itself asked for. */
  #room = 0;
  /** These have a slot that the worker does not know of yet. */
  readonly #confirming = new Set<Claimed>();

  /** `onConfirmed` is called when there may be room again. */
  constructor(
    private readonly claimant: Claimant,
    private readonly confirmations: Pick<Confirmations, 'confirm'>,
    private readonly onConfirmed: () => void,
  ) {}

  /** Call this only for a claim that will be sent. */
  demand(): Claim | undefined {
    const room = this.startHeld();
    const held = this.#held.flatMap(({ claimed }) => claimed);
    const wanted = this.#streak >= STREAK ? Math.min(MAX_AHEAD, 2 * this.#endedSinceClaim) : 0;
    const limit = room + Math.max(0, wanted - held.length);
    this.#endedSinceClaim = 0;
    this.#room = room;
    if (limit === 0 || !this.#latest) return undefined;
    // The worker limits at-most-once tasks to the processes that it can start, and does not count what waits here.
    const isIsolatedWaiting = held.some(isAtMostOnce) || [...this.#confirming].some(isAtMostOnce);
    const tasks = this.#latest.tasks.filter((task) => !isIsolatedWaiting || task.limit === undefined);
    return tasks.length > 0 ? { ...this.#latest, limit, tasks } : undefined;
  }

  receive(claim: Claim, claimed: Claimed[], since: number): void {
    const held = { claim, claimed: [...claimed], since, heldAt: performance.now() };
    // The worker takes these even if it has no demand now, as while it replaces a process.
    if (this.#room > 0) this.#start(held, this.#room);
    if (held.claimed.length > 0) this.#held.push(held);
    this.startHeld();
  }

  /** Gives the worker what it has room for, and returns the room that is left. */
  startHeld(): number {
    for (;;) {
      const demand = this.claimant.demand();
      this.#latest = demand ?? this.#latest;
      const [first] = this.#held;
      const room = Math.max(0, (demand?.limit ?? 0) - this.#confirming.size);
      if (room === 0 || !first) return room;
      this.#start(first, room);
      if (first.claimed.length === 0) this.#held.shift();
    }
  }

  /** Returns how long the attempt ran. */
  ended(attempt: object): number {
    const startedAt = this.#startedAt.get(attempt);
    if (startedAt === undefined) return 0;
    const ranMs = performance.now() - startedAt;
    this.#streak = ranMs < SHORT_MS ? this.#streak + 1 : 0;
    this.#endedSinceClaim++;
    return ranMs;
  }

  /** Gives up the attempts that have waited this long for a slot. */
  takeOlderThan(ms: number): Claimed[] {
    const fresh = this.#held.findIndex(({ heldAt }) => performance.now() - heldAt < ms);
    const old = this.#held.splice(0, fresh < 0 ? this.#held.length : fresh);
    if (old.length > 0) this.#streak = 0;
    return old.flatMap(({ claimed }) => claimed);
  }

  #start({ claim, claimed: waiting, since }: Held, room: number): void {
    const next = waiting.splice(0, room);
    const asked = { ...claim, limit: Math.min(claim.limit, room) };
    if (!next.some(mustConfirm)) {
      this.#give(asked, next, since);
      return;
    }
    for (const each of next) this.#confirming.add(each);
    void this.confirmations.confirm(next).then((confirmed) => {
      for (const each of next) this.#confirming.delete(each);
      this.#give(asked, confirmed.claimed, confirmed.since);
      this.onConfirmed();
    });
  }

  #give(claim: Claim, claimed: Claimed[], since: number): void {
    const now = performance.now();
    for (const each of claimed) this.#startedAt.set(each, now);
    this.claimant.receive(claim, { claimed, acceptedTasks: [] }, since);
  }
}
