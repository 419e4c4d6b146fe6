import { peerVersion } from '../../peers.mjs';
import { describePostgres, startPostgres } from '../../services/postgres.mjs';
import { describeRedis, startRedis } from '../../services/redis.mjs';
import { peer } from './contender.mjs';

export const PEERS = [
  peer({
    name: 'fastify',
    measures: ['submits'],
    describe: () =>
      `${peerVersion('fastify')}, which only keeps each input in an array. It is in front of the other peers too.`,
    store: () => null,
  }),
  peer({
    name: 'bullmq',
    measures: ['round-trips', 'submits', 'drain', 'latency'],
    describe: ({ connections }) =>
      `${peerVersion('bullmq')} on ${describeRedis()}; one worker process, concurrency ${connections}.`,
    store: startRedis,
  }),
  peer({
    name: 'bee-queue',
    measures: ['round-trips', 'drain'],
    describe: () => `${peerVersion('bee-queue')}, set up as bullmq is. It stores no result.`,
    store: startRedis,
  }),
  peer({
    name: 'plainjob',
    measures: ['drain'],
    describe: () => `${peerVersion('plainjob')} on SQLite; one worker. It syncs no commit, and stores no result.`,
    store: (sandbox) => `${sandbox.folder}/plainjob.db`,
  }),
  peer({
    name: 'graphile-worker',
    measures: ['drain', 'latency'],
    describe: () =>
      `${peerVersion('graphile-worker')} on ${describePostgres()}; it claims 500 at a time, and stores no result.`,
    store: startPostgres,
  }),
  peer({
    name: 'pg-boss',
    measures: ['submits', 'drain'],
    describe: () =>
      `${peerVersion('pg-boss')} on ${describePostgres()}; four workers in one process, each claiming 500 at a time.`,
    store: startPostgres,
  }),
];
