import type { Redis } from 'ioredis';
import { type Dialer, keepPinging } from '../../connections/redis/dialer.js';
import { Link } from '../../connections/redis/link.js';
import type { Hint } from '../store.js';

const HINTS: Hint[] = ['work', 'outcome', 'output'];

/** Subscribes to the hints that other handles' scripts publish. A message is the handle's name, and then its hints. */
export class Hints {
  readonly listeners: ((hint: Hint) => void)[] = [];
  readonly link: Link;

  constructor(
    dialer: Dialer,
    private readonly channel: string,
    private readonly handle: string,
  ) {
    this.link = new Link(dialer, (redis) => this.#subscribe(redis));
  }

  async #subscribe(redis: Redis): Promise<void> {
    keepPinging(redis);
    redis.on('message', (_, message) => {
      const [from, ...hints] = message.split(' ');
      if (from !== this.handle) this.#tell(HINTS.filter((hint) => hints.includes(hint)));
    });
    await redis.subscribe(this.channel);
    // Anything may have happened while there was no subscription.
    this.#tell(HINTS);
  }

  #tell(hints: Hint[]): void {
    for (const listener of this.listeners) for (const hint of hints) listener(hint);
  }
}
