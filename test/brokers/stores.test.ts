/** The other broker suites use SQLite. This one runs a broker with the Redis and Postgres stores. */
import { describe } from 'vitest';
import { forSuite } from '../rig/suite.js';
import { findPostgres, startPostgres } from '../services/postgres.js';
import { findRedis, startRedis } from '../services/redis.js';
import { testUnreliableNotices } from './work-suite.js';

describe.skipIf(!findRedis())('Redis pub/sub', () => {
  const redis = forSuite(startRedis);

  describe('on a Redis store, in the same server', () =>
    testUnreliableNotices({ url: () => redis.url, store: () => redis.url }));

  describe.skipIf(!findPostgres())('on a Postgres store', () => {
    const postgres = forSuite(startPostgres);
    testUnreliableNotices({ url: () => redis.url, store: () => postgres.url });
  });
});
