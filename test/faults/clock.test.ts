import { chmodSync } from 'node:fs';
import { expect, test } from 'vitest';
import { serverClock } from '../../lab/faults/site/clock.js';
import { tempFolder, untilTestEnds } from '../rig/process.js';
import { findPostgres, startPostgres } from '../services/postgres.js';
import { findRedis, startRedis } from '../services/redis.js';

const DAY_SECONDS = 86_400;
const daysAhead = (seconds: string) => Math.round((Number(seconds) - Date.now() / 1000) / DAY_SECONDS);

test.skipIf(!findPostgres() || !findRedis() || process.platform !== 'linux')(
  "a jump moves the servers' clocks, and Postgres's timeouts still fire",
  async () => {
    const folder = tempFolder();
    chmodSync(folder, 0o755);
    const { env, jump } = serverClock(folder);
    const [postgres, redis] = await Promise.all(
      [startPostgres, startRedis].map((start) => start(untilTestEnds, { env })),
    );
    jump(1000 * DAY_SECONDS);
    const [{ seconds }] = await postgres.query('SELECT extract(epoch FROM clock_timestamp()) AS seconds');
    expect([seconds, (await redis.call(['TIME']))[0]].map(daysAhead)).toEqual([1, 1]);
    await expect(postgres.query('SET statement_timeout = 10; SELECT pg_sleep(3600)')).rejects.toThrow(/timeout/);
  },
);
