/** Starts the benchmarks' servers with the settings in docs/performance.md, which differ from those in the tests. */
import { execFileSync } from 'node:child_process';
import {
  findPostgres,
  findRedis,
  freePorts,
  startActivemq,
  startKafka,
  startPostgres,
  startRabbitmq,
  startRedis,
} from '../rig.mjs';

/** The settings that BullMQ's guide "Going to production" recommends. */
const REDIS = { config: ['appendonly yes', 'appendfsync everysec', 'save ""', 'maxmemory-policy noeviction'] };
/** Postgres's own defaults. */
const POSTGRES = { initdb: [], settings: { max_connections: 100 } };

const versionOf = (program) => /\d+\.[\w.]+/.exec(execFileSync(program, ['--version'], { encoding: 'utf8' }))[0];

async function watched(sandbox, start, options) {
  const server = await start(sandbox.defer, options);
  sandbox.watch(server.program());
  return server;
}

/** `start(sandbox)` starts an empty store, and returns its `url` and its `data` folder. */
export const STORES = {
  sqlite: {
    describe: () => 'SQLite, synced before every answer',
    start: ({ folder }) => ({ url: `sqlite:${folder}/raincheck.db`, data: folder }),
  },
  redis: {
    describe: () =>
      `Redis ${versionOf(findRedis())} (append-only file, synced once a second and not before an answer; no snapshots)`,
    async start(sandbox) {
      const server = await watched(sandbox, startRedis, REDIS);
      return { ...server, url: `${server.url}?volatile=true` };
    },
  },
  postgres: {
    describe: () => `PostgreSQL ${versionOf(findPostgres())} (default settings, synced before every answer)`,
    start: (sandbox) => watched(sandbox, startPostgres, POSTGRES),
  },
};

/** Each starts a broker, and resolves to its `{ url }`. */
export const BROKERS = {
  rabbitmq: (sandbox) => startRabbitmq(sandbox.defer),
  kafka: (sandbox) => startKafka(sandbox.defer),
  activemq: (sandbox) => startActivemq(sandbox.defer),
  zeromq: async () => ({ url: `zmq://127.0.0.1:${(await freePorts(1))[0]}` }),
  pubsub: (sandbox) => watched(sandbox, startRedis, REDIS),
};
