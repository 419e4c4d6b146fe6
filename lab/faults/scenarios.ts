import { activemq, kafka, pubSub, rabbitmq, zeromq } from './site/brokers/single.js';
import type { Scenario } from './site/site.js';
import { postgres } from './site/stores/postgres.js';
import { redis, replicatedRedis } from './site/stores/redis.js';
import { sqlite } from './site/stores/sqlite.js';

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
