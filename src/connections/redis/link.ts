import { setTimeout as sleep } from 'node:timers/promises';
import type { Redis } from 'ioredis';
import type { Dialer } from './dialer.js';

const REDIAL_MS = 200;

/** Keeps one connection to the primary, and makes another whenever it is lost. */
export class Link {
  /** Unset while there is no connection. */
  redis: Redis | undefined;
  /** Why the latest dial failed. */
  failure: unknown;
  readonly #closing = new AbortController();

  /** `prepare` runs on each new connection, before anyone else may use it. */
  constructor(
    private readonly dialer: Dialer,
    private readonly prepare: (redis: Redis) => Promise<void>,
  ) {}

  /** Rejects if this first connection cannot be made. */
  async open(): Promise<Redis> {
    const redis = await this.dialer.dial(this.#closing.signal);
    try {
      await this.prepare(redis);
    } catch (error) {
      redis.disconnect();
      throw error;
    }
    redis.once('end', () => {
      this.redis = undefined;
      void this.#reopen();
    });
    this.failure = undefined;
    this.redis = redis;
    return redis;
  }

  close(): void {
    this.#closing.abort();
  }

  async #reopen(): Promise<void> {
    const { signal } = this.#closing;
    while (!this.redis && !signal.aborted) {
      try {
        await sleep(REDIAL_MS * (0.5 + Math.random()), undefined, { signal });
        await this.open();
        return;
      } catch (error) {
        this.failure = error;
      }
    }
  }
}
