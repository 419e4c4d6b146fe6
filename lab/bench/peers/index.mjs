import { fileURLToPath } from 'node:url';
import { STORES } from '../servers.mjs';
import { peerVersion } from './packages.mjs';

const PROCESS = fileURLToPath(new URL('process.mjs', import.meta.url));
const { postgres, redis } = STORES;

/** Another queue, driven through `queues/{name}.mjs`. It gets a server with the same settings as Raincheck's. */
function peer({ name, measures, store, describe }) {
  return {
    name,
    peer: true,
    measures,
    describe: (plan) => describe(peerVersion(name), plan),
    async open(sandbox, { connections }) {
      const { url, port } = (await store?.start(sandbox)) ?? {};
      const settings = { name, store: { url, port }, concurrency: connections };
      const start = (role, more, isReady) =>
        sandbox.start([role, JSON.stringify({ ...settings, ...more })], { cli: PROCESS, isReady });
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
        async drain({ length }) {
          const drained = ({ printed }) => printed(/drained in ([\d.]+) ms/);
          return Number((await drained(await start('drain', { count: length }, drained)))[1]);
        },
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
].map(peer);
