import { withTimeout } from './timeout.js';

/** A socket whose requests are confirmed by id. When it ends, each unconfirmed request rejects with the cause. */
export abstract class RequestSocket<Id> {
  /** Oldest first. */
  protected readonly pending = new Map<Id, { resolve(): void; reject(error: Error): void }>();
  protected ended: Error | undefined;
  #onLost: ((error: Error) => void) | undefined;

  /** If the connection is already lost, `onLost` is called at once. */
  whenLost(onLost: (error: Error) => void): void {
    if (this.ended) onLost(this.ended);
    else this.#onLost = onLost;
  }

  /** Closes the socket and stops its timers. It is called once. */
  protected abstract release(): void;

  protected confirmation(id: Id): Promise<void> {
    if (this.ended) return Promise.reject(this.ended);
    return new Promise((resolve, reject) => this.pending.set(id, { resolve, reject }));
  }

  /** Ends once the last request has settled, or after `ms`. This is not reported as a loss. */
  protected async closeAfter(lastRequest: Promise<void>, ms: number): Promise<void> {
    this.#onLost = undefined;
    await withTimeout(ms, lastRequest).catch(() => undefined);
    this.end(new Error('the connection is closed'));
  }

  protected end(error: Error): void {
    if (this.ended) return;
    this.ended = error;
    this.release();
    for (const { reject } of this.pending.values()) reject(error);
    this.pending.clear();
    this.#onLost?.(error);
  }
}
