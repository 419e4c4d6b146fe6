import { fileURLToPath } from 'node:url';
import { STORES } from '../servers.mjs';
import { installAbsurdSchema } from './absurd-schema.mjs';
import { peerVersion } from './packages.mjs';

const PROCESS = fileURLToPath(new URL('process.mjs', import.meta.url));
/** A peer's drain of tasks with steps can take minutes. */
const ROLE_LIMIT_MS = 600_000;
const { postgres, redis } = STORES;

/** Another queue, driven through `queues/{name}.mjs`. It gets a server with the same settings as Raincheck's. */
function peer({ name, packageName = name, measures, store, prepare, describe }) {
  return {
    name,
    peer: true,
    measures,
    describe: (plan) => describe(peerVersion(packageName), plan),
    async open(sandbox, { connections, pool }) {
      const { url, port } = (await store?.start(sandbox)) ?? {};
      prepare?.(url);
      const settings = { name, store: { url, port, pool }, concurrency: connections };
      const start = (role, more, isReady) =>
        sandbox.start([role, JSON.stringify({ ...settings, ...more })], {
          cli: PROCESS,
          isReady,
          limitMs: ROLE_LIMIT_MS,
        });
      const numberFrom = async (role, count, line) => {
        const hasPrinted = ({ printed }) => printed(line);
        return Number((await hasPrinted(await start(role, { count }, hasPrinted)))[1]);
      };
      return {
        async serve({ working }) {
          const server = await start('serve', { working });
          if (working) await start('work');
          return server.port;
        },
        async fill(count) {
          await start('fill', { count }, ({ printed }) => printed(/filled/));
          return { length: count };
        },
        drain: ({ length }) => numberFrom('drain', length, /drained in ([\d.]+) ms/),
        countSteps: ({ length }) => numberFrom('audit', length, /(\d+) steps/),
      };
    },
  };
}

export const PEERS = [
  {
    name: 'fastify',
    measures: ['submits'],
    describe: (version) =>
      `${version}, which only keeps each input in an array. It is in front of the other peers too.`,
  },
  {
    name: 'bullmq',
    measures: ['round-trips', 'submits', 'drain', 'latency'],
    store: redis,
    describe: (version, { connections }) =>
      `${version} on ${redis.describe()}; one worker process, concurrency ${connections}.`,
  },
  {
    name: 'bee-queue',
    measures: ['round-trips', 'drain'],
    store: redis,
    describe: (version) => `${version}, set up as bullmq is. It stores no result.`,
  },
  {
    name: 'plainjob',
    measures: ['drain'],
    describe: (version) => `${version} on SQLite; one worker. It syncs no commit, and stores no result.`,
  },
  {
    name: 'graphile-worker',
    measures: ['drain', 'latency'],
    store: postgres,
    describe: (version) => `${version} on ${postgres.describe()}; it claims 500 at a time, and stores no result.`,
  },
  {
    name: 'pg-boss',
    measures: ['submits', 'drain'],
    store: postgres,
    describe: (version) =>
      `${version} on ${postgres.describe()}; four workers in one process, each claiming 500 at a time.`,
  },
  {
    name: 'absurd',
    packageName: 'absurd-sdk',
    measures: ['steps'],
    store: postgres,
    prepare: installAbsurdSchema,
    describe: (version, { connections, pool }) =>
      `${version} on ${postgres.describe()}; one worker process, concurrency ${connections}, a pool of ${pool}.`,
  },
  {
    name: 'dbos',
    packageName: '@dbos-inc/dbos-sdk',
    measures: ['steps'],
    store: postgres,
    describe: (version, { connections, pool }) =>
      `${version} on ${postgres.describe()}; one worker process, concurrency ${connections}, a pool of ${pool}; it polls every 20 ms.`,
  },
].map(peer);
