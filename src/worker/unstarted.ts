/**
 * Attempts that a worker holds under provisional leases, and has not yet started. Each waits for a slot, in the order of
 * the claims. Once the first has waited too long, all are released: they go back to their places in the queue, as if they
 * had never been claimed. Nothing that was claimed before they are back may start, since it would pass them.
 *
 * An attempt whose provisional lease lapses runs again at no cost. Most may therefore start at once, and be confirmed by
 * their first renewal. At-most-once work may not. Nor may an attempt that has had such a retry, since it may be what kills
 * its workers. Those are confirmed first, once they have a slot.
 */
import { setTimeout as sleep } from 'node:timers/promises';
import { unpackPolicy } from '../lifecycle/policy.js';
import { hasHadFreeRetry } from '../lifecycle/retries.js';
import { RaincheckError } from '../protocol/errors.js';
import type { Claimed, WorkerPort } from './port.js';

const AGAIN_MS = 100;
/** If a working store refuses a release this often, the lease is left to lapse. */
const MOST_REFUSALS = 6;

/** Both times are from `performance.now()`. */
interface Waiting {
  claimed: Claimed;
  /** No later than the lease began. */
  leasedAt: number;
  releaseAt: number;
}

interface Listener {
  freeSlots(): number;
  start(claimed: Claimed, leasedAt: number): void;
  /** It has gone back to the queue, or turned out to be canceled or lost. */
  released(claimed: Claimed): void;
  /** What was waiting found no slot in time. */
  timedOut(): void;
}

export class Unstarted {
  #waiting: Waiting[] = [];
  /** Each of these has a slot. Nothing else starts before them. */
  #confirming: Claimed[] = [];
  #releasing = 0;
  #timedOutAt = Number.NEGATIVE_INFINITY;
  #isFillDue = false;
  #onIdle: (() => void) | undefined;
  #state: 'working' | 'stopping' | 'closed' = 'working';

  constructor(
    private readonly port: Pick<WorkerPort, 'renew' | 'settle'>,
    private readonly options: { leaseMs: number; holdMs: number },
    private readonly listener: Listener,
  ) {}

  get size(): number {
    return this.#waiting.length + this.#confirming.length;
  }

  /** No claim may be made meanwhile. */
  get isReleasing(): boolean {
    return this.#releasing > 0;
  }

  get hasAtMostOnce(): boolean {
    return this.#waiting.some(({ claimed }) => isAtMostOnce(claimed)) || this.#confirming.some(isAtMostOnce);
  }

  /** `askedAt` is when their claim was made. */
  add(attempts: Claimed[], askedAt: number, leasedAt: number): void {
    this.releaseOverdue();
    const releaseAt = performance.now() + this.options.holdMs;
    for (const claimed of attempts) {
      if (this.#state !== 'working' || askedAt <= this.#timedOutAt) void this.#release(claimed);
      else this.#waiting.push({ claimed, leasedAt, releaseAt });
    }
    this.#fill();
  }

  /** A slot has come free. The runner may be in the middle of reporting that, so it is given nothing before it has finished. */
  fillSoon(): void {
    if (this.#isFillDue || this.#waiting.length === 0) return;
    this.#isFillDue = true;
    queueMicrotask(() => {
      this.#isFillDue = false;
      this.#fill();
    });
  }

  releaseOverdue(): void {
    const [first] = this.#waiting;
    if (!first || performance.now() < first.releaseAt) return;
    this.#timedOutAt = performance.now();
    this.listener.timedOut();
    this.#releaseAll();
  }

  canceled(id: string): void {
    const at = this.#waiting.findIndex(({ claimed }) => claimed.id === id);
    if (at >= 0) void this.#release((this.#waiting.splice(at, 1)[0] as Waiting).claimed);
  }

  /** Releases everything, now and from now on. */
  stop(): void {
    this.#state = 'stopping';
    this.#releaseAll();
  }

  /** Resolves once every release is stored. An outage can put that off until `close`. */
  released(): Promise<void> {
    return new Promise((resolve) => {
      this.#onIdle = resolve;
      if (this.#releasing + this.#confirming.length === 0) resolve();
    });
  }

  close(): void {
    this.#state = 'closed';
  }

  #fill(): void {
    while (this.#confirming.length === 0 && this.listener.freeSlots() > 0) {
      this.releaseOverdue();
      const [first] = this.#waiting;
      if (!first) return;
      if (mustConfirm(first.claimed)) {
        this.#confirming = this.#waiting.splice(0, this.listener.freeSlots()).map(({ claimed }) => claimed);
        void this.#confirm();
      } else {
        this.#waiting.shift();
        this.listener.start(first.claimed, first.leasedAt);
      }
    }
  }

  async #confirm(): Promise<void> {
    const { leaseMs } = this.options;
    for (;;) {
      const sentAt = performance.now();
      const renewals = this.#confirming.map(({ id, fence }) => this.port.renew({ id, fence, leaseMs }));
      const renewed = await Promise.all(renewals).catch(() => undefined);
      const isWorking = this.#state === 'working';
      if (renewed || !isWorking) {
        for (const [at, claimed] of this.#confirming.entries()) {
          if (renewed?.[at] === 'held' && isWorking) this.listener.start(claimed, sentAt);
          else void this.#release(claimed);
        }
        this.#confirming = [];
        this.#fill();
        return;
      }
      await sleep(AGAIN_MS);
    }
  }

  #releaseAll(): void {
    for (const { claimed } of this.#waiting.splice(0)) void this.#release(claimed);
  }

  /** A confirmation may have been stored with no answer, so this keeps trying through an outage. */
  async #release(claimed: Claimed): Promise<void> {
    const { waitedMs, expiresAt } = claimed;
    this.#releasing++;
    for (let refusals = 0; refusals < MOST_REFUSALS && this.#state !== 'closed'; await sleep(AGAIN_MS)) {
      try {
        await this.port.settle(claimed, { kind: 'release', waitedMs, expiresAt }, false);
        break;
      } catch (error) {
        if (!(error instanceof RaincheckError)) refusals++;
      }
    }
    if (--this.#releasing + this.#confirming.length === 0) this.#onIdle?.();
    this.listener.released(claimed);
  }
}

function isAtMostOnce({ policy }: Claimed): boolean {
  return unpackPolicy(policy).guarantee === 'at-most-once';
}

function mustConfirm(claimed: Claimed): boolean {
  return hasHadFreeRetry(claimed) || isAtMostOnce(claimed);
}
