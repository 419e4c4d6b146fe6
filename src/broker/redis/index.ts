/** Redis pub/sub. Every worker gets each notice, and the claim picks one. The relay's probes make up for lost notices. */
import type { Redis } from 'ioredis';
import { parseAddress } from '../../connections/redis/address.js';
import { Dialer, keepPinging } from '../../connections/redis/dialer.js';
import { setupFailure } from '../../connections/redis/setup-failure.js';
import { SetupError } from '../../protocol/errors.js';
import { type Connect, workName } from '../broker.js';

const REFUSAL = /WRONGPASS|NOAUTH|NOPERM|certificate|DB index|cluster support/i;

export const connect: Connect = async ({ url, namespace, onLost }) => {
  const address = parseAddress(url, []);
  const dialer = new Dialer(address, namespace);
  const closing = new AbortController();

  async function dial(): Promise<Redis> {
    const redis = await dialer.dial(closing.signal);
    keepPinging(redis);
    redis.once('end', () => closing.signal.aborted || onLost(new Error('the connection closed')));
    await redis.ping();
    return redis;
  }

  const publisher = await dial().catch((error: unknown) => {
    closing.abort();
    throw error instanceof SetupError || REFUSAL.test(String(error)) ? setupFailure(error, address) : error;
  });

  return {
    async publish(messages) {
      const pipeline = publisher.pipeline();
      for (const { to, body } of messages) if (to.kind === 'work') pipeline.publish(workName(namespace, to.task), body);
      for (const [error] of (await pipeline.exec()) ?? []) if (error) throw error;
    },

    async subscribe({ source, window, receive }) {
      let listening = window > 0;
      const subscriber = await dial();
      subscriber.on('messageBuffer', (_channel, body) => listening && receive({ body, ack: () => undefined }));
      if (source.kind === 'work') await subscriber.subscribe(...source.tasks.map((task) => workName(namespace, task)));
      return {
        setWindow(next) {
          listening = next > 0;
        },
      };
    },

    close: async () => closing.abort(),
  };
};
