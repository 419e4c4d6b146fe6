import type { OpenBroker } from './site/brokers/broker.js';
import { activemq, kafka, pubSub, rabbitmq, zeromq } from './site/brokers/single.js';
import type { OpenFiles } from './site/files.js';
import { postgres } from './site/stores/postgres.js';
import { redis, replicatedRedis } from './site/stores/redis.js';
import { sqlite } from './site/stores/sqlite.js';
import type { OpenStore } from './site/stores/store.js';

export interface Scenario {
  title: string;
  store: OpenStore;
  broker?: OpenBroker;
  /** Default: a folder. */
  files?: OpenFiles;
}

export const SCENARIOS: Record<string, Scenario> = {
  sqlite: { title: 'SQLite', store: sqlite },
  postgres: { title: 'Postgres', store: postgres },
  redis: { title: 'Redis', store: redis },
  failover: { title: 'Redis failovers', store: replicatedRedis() },
  'failover-wait': { title: 'Redis failovers, `?wait=1`', store: replicatedRedis({ query: '?wait=1' }) },
  'failover-stale': {
    title: 'Redis failovers to a disconnected replica',
    store: replicatedRedis({ disconnectedMs: 5000 }),
  },
  rabbitmq: { title: 'Postgres and RabbitMQ', store: postgres, broker: rabbitmq },
  activemq: { title: 'SQLite and ActiveMQ', store: sqlite, broker: activemq },
  kafka: { title: 'Redis and Kafka', store: redis, broker: kafka },
  zeromq: { title: 'SQLite and ZeroMQ', store: sqlite, broker: zeromq },
  pubsub: { title: 'Redis and pub/sub', store: redis, broker: pubSub },
};
