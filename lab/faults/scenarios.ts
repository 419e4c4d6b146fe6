import { findActivemq } from '../../test/services/activemq.js';
import { findKafka } from '../../test/services/kafka.js';
import { findPostgres } from '../../test/services/postgres.js';
import { findRabbitmq } from '../../test/services/rabbitmq.js';
import { findRedis } from '../../test/services/redis.js';
import { activemq, kafka, type OpenBroker, pubSub, rabbitmq, zeromq } from './site/brokers.js';
import { type OpenStore, postgres, redis, replicatedRedis, sqlite } from './site/stores.js';

export interface Scenario {
  title: string;
  store: OpenStore;
  broker?: OpenBroker;
  /** Each finds a program that it needs, or says how to install it. */
  needs: (() => unknown)[];
  /** The store is documented to lose writes here, and the run measures how many. */
  mayLose?: true;
}

export const SCENARIOS: Record<string, Scenario> = {
  sqlite: { title: 'SQLite', store: sqlite, needs: [] },
  postgres: { title: 'Postgres', store: postgres, needs: [findPostgres] },
  redis: { title: 'Redis', store: redis, needs: [findRedis] },
  failover: { title: 'Redis failovers', store: replicatedRedis(), needs: [findRedis] },
  'failover-wait': {
    title: 'Redis failovers, `?wait=1`',
    store: replicatedRedis({ query: '?wait=1' }),
    needs: [findRedis],
  },
  'failover-stale': {
    title: 'Redis failovers to a disconnected replica',
    store: replicatedRedis({ disconnectedMs: 5000 }),
    needs: [findRedis],
    mayLose: true,
  },
  rabbitmq: { title: 'Postgres and RabbitMQ', store: postgres, broker: rabbitmq, needs: [findPostgres, findRabbitmq] },
  activemq: { title: 'SQLite and ActiveMQ', store: sqlite, broker: activemq, needs: [findActivemq] },
  kafka: { title: 'Redis and Kafka', store: redis, broker: kafka, needs: [findRedis, findKafka] },
  zeromq: { title: 'SQLite and ZeroMQ', store: sqlite, broker: zeromq, needs: [] },
  pubsub: { title: 'Redis and pub/sub', store: redis, broker: pubSub, needs: [findRedis] },
};
