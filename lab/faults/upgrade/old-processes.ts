/**
 * `npx jiti lab/faults/upgrade/old-processes.ts [sqlite] [postgres] [redis]`, after a build, checks "The order of steps" in
 * CHANGELOG.md with real processes of the last release. It also uses a step too early, beside an old worker.
 */
import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { within } from '../../within.mjs';
import { onEachStore, STORES, type Stage, TENANT } from './stage.js';

const TOO_OLD = /newer than this Raincheck knows.*Upgrade Raincheck/;

type Gateway = Awaited<ReturnType<Stage['gateway']>>;
type Worker = Awaited<ReturnType<Stage['worker']>>;
interface Cast extends Stage {
  old: Gateway;
  oldWorker: Worker;
  api: Gateway;
}

const eventually = async (what: string, isSo: () => Promise<boolean>) => assert(await within(30, isSo), what);
const idsIn = async (api: Pick<Gateway, 'get'>, query: string): Promise<string[]> =>
  (await api.get(`/v1/operations?limit=1000&${query}`)).body.operations.map(({ id }) => id);

const CLAIMS: Record<string, (cast: Cast) => Promise<void>> = {
  async 'an old process cannot start on SQLite or Postgres once it is migrated'({ run, store }) {
    const { code, stderr } = await run('old', 'migrate').closed;
    if (store === 'redis') assert.equal(code, 0);
    else assert.match(stderr, TOO_OLD);
  },

  async 'an old gateway lists by task and by tenant'({ old, api }) {
    const ids: string[] = [];
    for (const gateway of [old, api]) ids.unshift(await gateway.as(TENANT.key).submit('probe'));
    const admins = await api.submit('probe');
    assert.deepEqual(await idsIn(old, 'task=probe'), [admins, ...ids]);
    assert.deepEqual(await idsIn(old.as(TENANT.key), ''), ids);
    assert.deepEqual(await idsIn(old.as(TENANT.key), 'task=probe'), ids);
  },

  async 'an old gateway applies keepAfterFetch'({ old }) {
    const id = await old.submit('fetched');
    assert.equal((await old.result(id)).body, 'done');
    await eventually('it is removed', async () => (await old.get(`/v1/operations/${id}`)).status === 404);
  },

  async "an old worker reads a new gateway's input whose schema has defaults"({ api }) {
    assert.deepEqual((await api.run('sized', { size: 3 })).body, { size: 3 });
  },

  async "a new worker's log lines and waits do not stop an old gateway"({ old, worker }) {
    const newWorker = await worker('new', '--only', 'chatty');
    assert.deepEqual((await old.run('chatty')).body, { attempt: 2 });
    await newWorker.stop();
  },

  async 'old and new processes share the ticks of a schedule'({ api }) {
    const ticks = (await api.get('/v1/operations?limit=1000&task=tick')).body.operations;
    const seconds = (Date.parse(ticks[0].createdAt) - Date.parse(ticks.at(-1).createdAt)) / 1000;
    assert(ticks.length > 1 && ticks.length < seconds + 4, `${ticks.length} ticks in ${seconds} s`);
  },

  async 'a step that is used too early stops old processes, and runs once'(cast) {
    const { old, oldWorker, api, worker, folder, store } = cast;
    // The old worker has one slot. With that taken, the new worker gets the first attempt.
    const busy = await api.submit('busy');
    await eventually('it runs', async () => (await api.operation(busy)).status === 'running');
    const newWorker = await worker('new', '--only', 'order');
    const id = await api.submit('order');
    await eventually('it waits', async () => (await api.operation(id)).waitsFor === 'signal');
    await newWorker.stop();
    await api.post(`/v1/operations/${id}/signals/approval`);
    writeFileSync(join(folder, 'free'), '');

    const answers = [
      await old.post('/v1/tasks/probe'),
      await old.get(`/v1/operations/${id}`),
      await old.request('DELETE', `/v1/operations/${id}`),
    ];
    // The release answers every error of SQLite's with a 500, except for those of a disk or a lock.
    for (const { status } of answers) assert.equal(status, store === 'sqlite' ? 500 : 503);
    if (store !== 'sqlite') assert.equal((await old.get('/readyz')).status, 503);
    for (const { output } of [old, oldWorker])
      await eventually('it says why', async () => TOO_OLD.test(output.stdout + output.stderr));
    await worker('new');
    assert.deepEqual((await api.result(id)).body, { receipt: 'paid' });
    assert.equal(readFileSync(join(folder, 'charges'), 'utf8'), 'charged\n');
  },

  async 'log lines are stored once the old workers have stopped'({ old, oldWorker, api }) {
    await Promise.all([old.stop(), oldWorker.stop()]);
    await eventually('they are stored', async () => {
      const { id } = await api.ended(await api.submit('chatty'));
      return (await api.get(`/v1/operations/${id}/logs`)).body.logs.length === 2;
    });
  },
};

await onEachStore(process.argv.length > 2 ? process.argv.slice(2) : Object.keys(STORES), async (stage) => {
  const old = await stage.gateway('old');
  const oldWorker = await stage.worker('old', '--concurrency', '1', '--only', 'probe,sized,fetched,tick,busy,order');
  const cast = { ...stage, old, oldWorker, api: await stage.gateway('new') };
  for (const [claim, check] of Object.entries(CLAIMS)) {
    const failure = await check(cast).catch((error: Error) => error);
    console.log(`${stage.store}: ${claim}: ${failure ? `FAILED\n${failure.stack}` : 'yes'}`);
    if (failure) process.exitCode = 1;
  }
});
