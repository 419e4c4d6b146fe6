/**
 * Attempts that a worker holds under provisional leases, and has not yet started. Each waits for a slot, in the order of
 * the claims. One that has waited too long is released: it goes back to its place in the queue, as if it had never been claimed.
 *
 * An attempt whose provisional lease lapses runs again at no cost. Most may therefore start at once, and be confirmed by
 * their first renewal. At-most-once work may not. Nor may an attempt that has had such a retry, since it may be what kills
 * its workers. Those are confirmed first, once they have a slot.
 */
import { setTimeout as sleep } from 'node:timers/promises';
import { unpackPolicy } from '../lifecycle/policy.js';
import { hasHadFreeRetry } from '../lifecycle/retries.js';
import type { Claimed, WorkerPort } from './port.js';

const AGAIN_MS = 100;

/** Both times are from `performance.now()`. */
export interface Waiting {
  claimed: Claimed;
  /** No later than the lease began. */
  leasedAt: number;
  releaseAt: number;
}

interface Listener {
  freeSlots(): number;
  start(claimed: Claimed, leasedAt: number): void;
  /** An attempt is about to go back. The write that takes it must not claim it again. */
  releasing(): void;
  /** It has gone back to the queue, or turned out to be canceled or lost. */
  released(claimed: Claimed): void;
}

export class Unstarted {
  #waiting: Waiting[] = [];
  /** Each of these has a slot. */
  readonly #confirming = new Set<Claimed>();
  readonly #pending = new Set<Promise<unknown>>();
  #state: 'working' | 'stopping' | 'closed' = 'working';

  constructor(
    private readonly port: Pick<WorkerPort, 'renew' | 'settle'>,
    private readonly leaseMs: number,
    private readonly listener: Listener,
  ) {}

  get size(): number {
    return this.#waiting.length + this.#confirming.size;
  }

  get hasAtMostOnce(): boolean {
    return this.#waiting.some(({ claimed }) => isAtMostOnce(claimed)) || [...this.#confirming].some(isAtMostOnce);
  }

  add(attempt: Waiting, goesFirst: boolean): void {
    if (goesFirst) this.#waiting.splice(this.#waiting.findLastIndex(isOfTask(attempt.claimed.task)) + 1, 0, attempt);
    else this.#waiting.push(attempt);
  }

  /** Starts as many as there are slots for. */
  fill(): void {
    while (this.#waiting.length > 0 && this.listener.freeSlots() > this.#confirming.size) {
      const { claimed, leasedAt, releaseAt } = this.#waiting.shift() as Waiting;
      if (performance.now() >= releaseAt) this.#track(this.#release(claimed));
      else if (hasHadFreeRetry(claimed) || isAtMostOnce(claimed)) this.#track(this.#confirm(claimed));
      else this.listener.start(claimed, leasedAt);
    }
  }

  release(isUnwanted: (attempt: Waiting) => boolean): void {
    for (const { claimed } of this.#waiting.filter(isUnwanted)) this.#track(this.#release(claimed));
    this.#waiting = this.#waiting.filter((each) => !isUnwanted(each));
  }

  /** Releases everything, and resolves once that is stored. An outage can put that off until `close`. */
  async stop(): Promise<void> {
    this.#state = 'stopping';
    this.release(() => true);
    while (this.#pending.size > 0) await Promise.all(this.#pending);
  }

  close(): void {
    this.#state = 'closed';
  }

  async #confirm(claimed: Claimed): Promise<void> {
    const { id, fence } = claimed;
    this.#confirming.add(claimed);
    for (;;) {
      const sentAt = performance.now();
      const renewed = await this.port.renew({ id, fence, leaseMs: this.leaseMs }).catch(() => undefined);
      const isWorking = this.#state === 'working';
      if (renewed || !isWorking) {
        this.#confirming.delete(claimed);
        return renewed === 'held' && isWorking ? this.listener.start(claimed, sentAt) : this.#release(claimed);
      }
      await sleep(AGAIN_MS);
    }
  }

  /** A confirmation may have been stored with no answer, so this keeps trying. */
  async #release(claimed: Claimed): Promise<void> {
    this.listener.releasing();
    const { waitedMs, expiresAt } = claimed;
    const release = { kind: 'release', waitedMs, expiresAt } as const;
    while (!(await this.port.settle(claimed, release, false).catch(() => this.#state === 'closed')))
      await sleep(AGAIN_MS);
    this.listener.released(claimed);
  }

  #track(work: Promise<void>): void {
    this.#pending.add(work);
    void work.finally(() => this.#pending.delete(work));
  }
}

function isAtMostOnce({ policy }: Claimed): boolean {
  return unpackPolicy(policy).guarantee === 'at-most-once';
}

function isOfTask(task: string): (attempt: Waiting) => boolean {
  return ({ claimed }) => claimed.task === task;
}
