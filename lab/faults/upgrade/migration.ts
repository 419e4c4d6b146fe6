/**
 * `npx jiti lab/faults/upgrade/migration.ts --help`, after a build, lists the flags. For each store:
 *
 * 1. The last release fills it, and one of its gateways starts to take a submit every 10 ms.
 * 2. A new process is killed with its migration's transaction open. The release must then read all that it wrote.
 * 3. This build opens the store, which is timed, and must read the same, and every submit that was acknowledged.
 *
 * A submit that is answered 503 is sent again with the same key, and its wait runs from its first try.
 */
import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { Command, Option } from 'commander';
import type { Store } from '../../../src/store/store.js';
import { ROOT } from '../../../test/rig/raincheck.js';
import { wholeFrom } from '../../flags.mjs';
import { fill, openStoreOf, summarize } from './fill.js';
import { killInMigration } from './kill-migration.js';
import { releaseFolder } from './release.js';
import { onEachStore, STORES, type Stage, TASKS, TENANT } from './stage.js';

const NAMES = Object.keys(STORES);
const MOST_TRIES = 100;

const flags = new Command('npx jiti lab/faults/upgrade/migration.ts')
  .description('Kills, and then times, the migration of a store that the last release filled.')
  .addOption(new Option('--stores <names...>', 'which to run').choices(NAMES).default(NAMES, 'all'))
  .option('--operations <count>', 'how many to store', wholeFrom(1000), 100_000)
  .parse()
  .opts();

type Gateway = Awaited<ReturnType<Stage['gateway']>>;

async function timed(work: () => Promise<unknown>): Promise<number> {
  const began = performance.now();
  await work();
  return Math.round(performance.now() - began);
}

/** Submits, one at a time, for as long as `work` takes. */
async function submittingDuring(gateway: Gateway, name: string, work: () => Promise<unknown>) {
  const seen = { ids: [] as string[], refusals: 0, longestMs: 0, workMs: 0 };
  async function submit(key: string): Promise<void> {
    for (let tries = 1; ; tries++, seen.refusals++) {
      const { status, body, text } = await gateway.post('/v1/tasks/probe', {}, { 'idempotency-key': key });
      if (status === 202) return void seen.ids.push(body.id);
      assert(status === 503 && tries < MOST_TRIES, `An old gateway answered ${status}: ${text}`);
    }
  }
  let isOver = false;
  async function keepSubmitting(): Promise<void> {
    for (; !isOver; await sleep(10))
      seen.longestMs = Math.max(seen.longestMs, await timed(() => submit(`${name}-${seen.ids.length}`)));
  }
  [seen.workMs] = await Promise.all([timed(work).finally(() => (isOver = true)), keepSubmitting()]);
  return seen;
}

async function measure({ store: name, env, gateway }: Stage): Promise<string> {
  const say = (news: string): void => console.error(`${name}: ${news}`);
  async function using<Value>(checkout: string, work: (store: Store) => Promise<Value>): Promise<Value> {
    const store = await openStoreOf(checkout, env.RAINCHECK_STORE);
    return work(store).finally(() => store.close());
  }
  const release = await releaseFolder();
  const fillMs = await timed(() => using(release, (store) => fill(store, flags.operations)));
  const written = await using(release, summarize);
  assert.equal(
    Object.values(written.statuses).reduce((sum, count) => sum + count),
    flags.operations,
  );
  say(`filled in ${fillMs} ms: ${JSON.stringify(written.statuses)}`);

  const old = await gateway('old');
  const killed = await submittingDuring(old, 'killed', () => killInMigration(TASKS, env));
  assert.deepEqual(await using(release, summarize), written);
  say('after the kill, the release opens the store and reads the same');

  // Loading this build's code is no part of the migration.
  await import(`${ROOT}dist/store/${name}/index.js`);
  const migrated = await submittingDuring(old, 'migrated', () => using(ROOT, async () => undefined));
  await using(ROOT, async (store) => {
    assert.deepEqual(await summarize(store), written);
    assert((await store.get([...killed.ids, ...migrated.ids])).every(Boolean), 'An acknowledged submit is missing.');
  });
  say('after the migration, this build reads the same');

  const list = (api: Pick<Gateway, 'get'>, query: string): Promise<number> =>
    timed(async () => assert.equal((await api.get(`/v1/operations${query}`)).status, 200));
  const listMs = Math.max(await list(old, '?task=report'), await list(old.as(TENANT.key), ''));
  const figures = [flags.operations, migrated.workMs, migrated.longestMs, migrated.refusals, killed.longestMs, listMs];
  return `| ${name} | ${figures.map((figure) => figure.toLocaleString('en')).join(' | ')} |`;
}

console.log(`
| store | operations | migration, ms | longest old submit, ms | 503s | longest around the kill, ms | old list afterwards, ms |
|---|--:|--:|--:|--:|--:|--:|`);
await onEachStore(flags.stores, async (stage) => console.log(await measure(stage)));
