import { kafkaCluster, rabbitmqCluster } from './site/brokers/clusters.js';
import { activemq, kafka, pubSub, rabbitmq, zeromq } from './site/brokers/single.js';
import { onS3 } from './site/s3.js';
import type { Scenario } from './site/site.js';
import { postgres } from './site/stores/postgres.js';
import { asynchronousPostgres, pooledPostgres, synchronousPostgres } from './site/stores/postgres-failover.js';
import { redis, replicatedRedis } from './site/stores/redis.js';
import { redisCluster, redisWithSentinels } from './site/stores/redis-failover.js';
import { sqlite } from './site/stores/sqlite.js';
import { firstBuild, upgrade } from './upgrade/rolling.js';

export const SCENARIOS: Record<string, Scenario> = {
  sqlite: { title: 'SQLite', store: sqlite, isLong: true },
  postgres: { title: 'Postgres', store: postgres, isLong: true },
  redis: { title: 'Redis', store: redis, isLong: true },
  'postgres-sync': { title: 'Postgres, synchronous standby', store: synchronousPostgres },
  'postgres-bouncer': { title: 'Postgres, synchronous standby and PgBouncer', store: pooledPostgres },
  'postgres-async': { title: 'Postgres, asynchronous standby', store: asynchronousPostgres() },
  'redis-sentinel': { title: 'Redis, Sentinels', store: redisWithSentinels },
  'redis-cluster': { title: 'Redis Cluster', store: redisCluster },
  'redis-replica': { title: 'Redis, one replica', store: replicatedRedis() },
  'redis-stale': { title: 'Redis, one replica that disconnects', store: replicatedRedis({ disconnectedMs: 5000 }) },
  'rabbitmq-cluster': { title: 'SQLite and three RabbitMQ nodes', store: sqlite, broker: rabbitmqCluster },
  'kafka-cluster': { title: 'Redis and three Kafka nodes', store: redis, broker: kafkaCluster },
  rabbitmq: { title: 'Postgres and RabbitMQ', store: postgres, broker: rabbitmq },
  kafka: { title: 'Redis and Kafka', store: redis, broker: kafka },
  activemq: { title: 'SQLite and ActiveMQ', store: sqlite, broker: activemq },
  zeromq: { title: 'SQLite and ZeroMQ', store: sqlite, broker: zeromq },
  pubsub: { title: 'Redis and pub/sub', store: redis, broker: pubSub },
  s3: { title: 'SQLite and S3', store: sqlite, files: onS3 },
  'sqlite-upgrade': { title: 'SQLite, upgraded', store: sqlite, firstBuild, upgrade },
  'postgres-upgrade': { title: 'Postgres, upgraded', store: postgres, firstBuild, upgrade },
  'redis-upgrade': { title: 'Redis, upgraded', store: redis, firstBuild, upgrade },
  'postgres-unsafe': {
    title: 'Postgres, a standby 100 ms behind and `?wait=0`',
    store: asynchronousPostgres({ query: '?wait=0', lagMs: 100 }),
    losesWork: true,
  },
};
