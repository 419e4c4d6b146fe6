import { setTimeout as sleep } from 'node:timers/promises';
import { Redis } from 'ioredis';
import pg from 'pg';
import { prefill } from '../../bench/growth/prefill.mjs';
import { diskMb } from '../../bench/growth/site.mjs';
import { KEEP_BRIEFLY_S } from '../../bench/growth/tasks.mjs';
import { MB } from '../../rig.mjs';
import { within } from '../../within.mjs';
import { onEveryStore, withSite } from '../crowd.mjs';

const STORED = 1_000_000;
const LONGEST_S = 300;
const SLOWEST_MS = 500;
/** SQLite and Redis must get down to this share of their size. Postgres keeps the space, for new rows. */
const LEFT_SHARE = 0.15;

/** The operations are stored while no sweeper runs, so all are past their retention when the server starts. */
export const deletion = onEveryStore((name, check) =>
  withSite(name, async ({ store, serve }) => {
    await prefill(store, { task: 'brief', count: STORED, ended: true });
    const [before, filledAt] = [await sizeMb(store), Date.now()];
    const api = await serve(['--only', 'brief']);
    let [slowestMs, isOver] = [0, false];
    const probing = (async () => {
      await api.run('brief');
      for (; !isOver; await sleep(20)) {
        const sentAt = performance.now();
        await api.submit('brief');
        slowestMs = Math.max(slowestMs, performance.now() - sentAt);
      }
    })();
    const isDeleted = async () => {
      const { operations, next } = (await api.get(`/v1/operations?limit=1&until=${new Date(filledAt).toISOString()}`))
        .body;
      return operations.length === 0 && !next;
    };
    const isSmall = async () => name === 'postgres' || (await sizeMb(store)) < LEFT_SHARE * before;
    await sleep(KEEP_BRIEFLY_S * 1000);
    const isDone = await within(LONGEST_S, async () => (await sleep(400).then(isDeleted)) && isSmall());
    isOver = true;
    await probing;
    const sizes = `${Math.round(before)} MB became ${Math.round(await sizeMb(store))}`;
    check(`${STORED} operations were deleted in ${Math.round((Date.now() - filledAt) / 1000)} s, and ${sizes}`, isDone);
    check(`the slowest submit meanwhile took ${Math.round(slowestMs)} ms`, slowestMs < SLOWEST_MS);
  }),
);

async function sizeMb(store) {
  if (store.name === 'sqlite') return diskMb(store);
  if (store.name === 'redis') {
    const redis = new Redis(store.port, '127.0.0.1');
    return /used_memory:(\d+)/.exec(await redis.info('memory').finally(() => redis.disconnect()))[1] / MB;
  }
  const client = await new pg.Client(store.url).connect();
  const { rows } = await client
    .query('SELECT pg_database_size(current_database()) AS size')
    .finally(() => client.end());
  return rows[0].size / MB;
}
