/** The brokers, started as the tests start them. Each resolves to its URL. */
import { createJiti } from 'jiti';
import { freePort } from './port.mjs';
import { startRedis } from './redis.mjs';

const service = (name) => createJiti(import.meta.url).import(`../../../test/services/${name}.ts`);

export const BROKERS = {
  rabbitmq: async (sandbox) => (await (await service('rabbitmq')).startRabbitmq(sandbox.defer)).url,
  kafka: async (sandbox) => (await (await service('kafka')).startKafka(sandbox.defer)).url,
  activemq: async (sandbox) => (await (await service('activemq')).startActivemq(sandbox.defer)).url,
  zeromq: async () => `zmq://127.0.0.1:${await freePort()}`,
  pubsub: async (sandbox) => `redis://127.0.0.1:${await startRedis(sandbox)}`,
};
