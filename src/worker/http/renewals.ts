/** Sends renewals in batches, on requests of their own, so that no large result or slow write holds them up. */
import { RaincheckError } from '../../protocol/errors.js';
import { MAX_WORK_ITEMS, shortLease, type WorkStatus } from '../../protocol/work.js';
import type { Renewal, Renewed } from '../port.js';
import type { GatewayLink } from './gateway-link.js';

interface Pending {
  renewal: Omit<Renewal, 'leaseMs'>;
  resolve(renewed: Renewed): void;
  reject(error: unknown): void;
}

export class Renewals {
  readonly #waiting: Pending[] = [];
  #isSending = false;

  constructor(private readonly link: GatewayLink) {}

  renew(renewal: Pending['renewal']): Promise<Renewed> {
    if (!this.#isSending) queueMicrotask(() => void this.#sendAll());
    this.#isSending = true;
    return new Promise((resolve, reject) => this.#waiting.push({ renewal, resolve, reject }));
  }

  async #sendAll(): Promise<void> {
    // A connection that has died unnoticed must be given up while there is time for another.
    const patienceMs = Math.max(1000, this.link.options.leaseMs / 3);
    while (this.#waiting.length > 0) {
      const batch = this.#waiting.splice(0, MAX_WORK_ITEMS);
      const renew = batch.map(({ renewal: { progress, ...lease } }) => ({
        lease: shortLease(lease),
        progress: progress === undefined ? undefined : JSON.parse(progress),
      }));
      const statuses = await this.link.send({ renew }, patienceMs).then(
        ({ renewed }) => renewed,
        (): WorkStatus[] => [],
      );
      for (const [index, { resolve, reject }] of batch.entries()) {
        const status = statuses[index] ?? 'again';
        if (status === 'again') reject(notStored());
        else resolve(status === 'ok' ? 'held' : status);
      }
    }
    this.#isSending = false;
  }
}

export function notStored(): RaincheckError {
  return new RaincheckError('unavailable', 'The gateway, or its store, could not be reached.');
}
