import { describePostgres, startPostgres } from './postgres.mjs';
import { describeRedis, startRedis } from './redis.mjs';

/** `start(sandbox)` gives the URL of an empty store, which keeps its data in the sandbox's folder. */
export const STORES = {
  sqlite: {
    describe: () => 'SQLite, synced before every answer',
    start: (sandbox) => `sqlite:${sandbox.folder}/raincheck.db`,
  },
  redis: {
    describe: describeRedis,
    // The same server as the peers get, which answers before it syncs.
    start: async (sandbox) => `redis://127.0.0.1:${await startRedis(sandbox)}?volatile=true`,
  },
  postgres: { describe: describePostgres, start: startPostgres },
};
