/**
 * An attempt whose provisional lease lapses runs again at no cost. Most may therefore start at once, and be confirmed by
 * their first renewal. At-most-once work may not. Nor may an attempt that has had such a retry, since it may be what kills
 * its workers. Those are confirmed first, once they have a slot.
 */
import { setTimeout as sleep } from 'node:timers/promises';
import { unpackPolicy } from '../../lifecycle/policy.js';
import { hasHadFreeRetry } from '../../lifecycle/retries.js';
import type { Claimed, Ending, WorkerPort } from '../port.js';
import type { Renewals } from './renewals.js';

const AGAIN_MS = 100;
const NOT_BEGUN: Ending = { kind: 'handed-back', detail: 'It was stopped before it began.', notBegun: true };

export function isAtMostOnce({ policy }: Claimed): boolean {
  return unpackPolicy(policy).guarantee === 'at-most-once';
}

export function mustConfirm(claimed: Claimed): boolean {
  return hasHadFreeRetry(claimed) || isAtMostOnce(claimed);
}

export class Confirmations {
  readonly #pending = new Set<Promise<unknown>>();
  #isStopping = false;

  constructor(
    private readonly renewals: Renewals,
    private readonly port: Pick<WorkerPort, 'settle'>,
  ) {}

  /** Resolves to those that may start, and a time no later than their renewal. It hands back the rest. */
  confirm(given: Claimed[]): Promise<{ claimed: Claimed[]; since: number }> {
    return this.#track(this.#confirm(given));
  }

  /** For attempts that never began. A confirmation may have been stored with no answer, so this keeps trying. */
  handBack(attempts: Claimed[]): void {
    for (const each of attempts) void this.#track(this.#handBack(each));
  }

  /** Confirms no more. Resolves once everything has been handed back, which an outage can put off for ever. */
  async stop(): Promise<void> {
    this.#isStopping = true;
    while (this.#pending.size > 0) await Promise.all(this.#pending);
  }

  async #confirm(given: Claimed[]): Promise<{ claimed: Claimed[]; since: number }> {
    for (;;) {
      const since = performance.now();
      const renewed = await Promise.all(given.map((each) => this.renewals.renew(each))).catch(() => undefined);
      if (renewed || this.#isStopping) {
        const mayStart = (index: number): boolean => renewed?.[index] === 'held' && !this.#isStopping;
        this.handBack(given.filter((_, index) => !mayStart(index)));
        return { claimed: given.filter((_, index) => mayStart(index)), since };
      }
      await sleep(AGAIN_MS);
    }
  }

  async #handBack(claimed: Claimed): Promise<void> {
    while (!(await this.port.settle(claimed, NOT_BEGUN, false).catch(() => undefined))) await sleep(AGAIN_MS);
  }

  #track<Value>(work: Promise<Value>): Promise<Value> {
    this.#pending.add(work);
    return work.finally(() => this.#pending.delete(work));
  }
}
