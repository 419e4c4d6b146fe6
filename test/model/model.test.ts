/**
 * Every store against a plain model of the seam. For a longer search, or another one:
 *
 *   RAINCHECK_MODEL_RUNS=500 RAINCHECK_MODEL_SEED=7 npx vitest run --project main test/model
 */
import { join } from 'node:path';
import fc from 'fast-check';
import pg from 'pg';
import { onTestFinished, test } from 'vitest';
import { storeAt } from '../../src/store/open.js';
import { findPostgres, startPostgres } from '../services/postgres.js';
import { newFolder } from '../services/program.js';
import { findRedis, startUnsyncedRedis } from '../services/redis.js';
import { play } from './play.js';
import { histories } from './steps.js';

const seed = Number(process.env.RAINCHECK_MODEL_SEED ?? 1);
const runs = Number(process.env.RAINCHECK_MODEL_RUNS ?? 15);
/** Far above what the runs need. It cuts a long shrinking short, so that the smallest history so far is still printed. */
const limitMs = 120_000 + runs * 5000;
const options = { timeout: limitMs + 60_000 };

/** `emptyStore` answers the URL of a store that holds nothing. */
async function agreesWithModel(emptyStore: () => Promise<string> | string) {
  const open = async (clock: () => number) => storeAt(await emptyStore()).open({ namespace: 'raincheck', clock });
  await fc.assert(
    fc.asyncProperty(histories, (history) => play(open, history)),
    { seed, numRuns: runs, interruptAfterTimeLimit: limitMs, markInterruptAsFailure: true },
  );
}

test('SQLite does as the model does', options, async () => {
  const folder = newFolder(onTestFinished);
  let files = 0;
  await agreesWithModel(() => `sqlite:${join(folder, `${files++}.db`)}`);
});

test.skipIf(!findPostgres())('Postgres does as the model does', options, async () => {
  const { url } = await startPostgres(onTestFinished, { settings: { fsync: 'off' } });
  const admin = new pg.Client(url);
  await admin.connect();
  onTestFinished(() => admin.end());
  await agreesWithModel(() => admin.query('DROP SCHEMA IF EXISTS raincheck CASCADE').then(() => url));
});

test.skipIf(!findRedis())('Redis does as the model does', options, async () => {
  const { url, call } = await startUnsyncedRedis(onTestFinished);
  await agreesWithModel(() => call(['FLUSHALL']).then(() => url));
});
