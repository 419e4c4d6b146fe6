/** What is particular to keeping the store in Lua and in memory. */
import { describe, expect, it } from 'vitest';
import {
  again,
  claimOf,
  fail,
  ids,
  keyed,
  numbered,
  ordered,
  span,
  submission,
  succeed,
  TASK,
} from '../../src/store/conformance/builders.js';
import { followUp } from '../../src/store/conformance/following-up.js';
import { openRedisStore } from '../../src/store/redis/index.js';
import { KEY_AFTERLIFE_MS, MAX_FOLLOW_UPS } from '../../src/store/store.js';
import { deployment } from '../rig/deployment.js';
import { hasRedis, keysLeft, site } from './site.js';

const long = (length: number) => JSON.stringify('x'.repeat(length));

describe.skipIf(!hasRedis).concurrent('the Redis store', () => {
  it('leaves nothing of an operation behind, and forgets its many keys a few at a time', async (test) => {
    const { start, defer } = site(test);
    const server = await start();
    let now = Date.now();
    const store = await openRedisStore(server.url, { namespace: 'n', clock: () => now });
    defer(() => store.close());
    const attempt = async (verdict) => {
      const { claimed } = await store.write({ claim: claimOf() });
      await store.write({ settle: claimed.map((lease) => ({ ...lease, verdict })) });
    };
    const shared = { ...ordered('a'), input: long(1000), ifExists: 'share' as const, terms: { startWithinMs: 1000 } };
    await store.write({
      accept: [numbered(2, shared), numbered(1, shared), ...ids('k', 100).map((key) => keyed('a', key, shared))].map(
        submission,
      ),
    });
    await attempt(again());
    await attempt(fail());
    await store.act({ kind: 'retry' }, ['a']);
    await attempt(succeed(long(1000)));
    await store.act({ kind: 'remove' }, ['a']);
    await store.write({ accept: [submission(ordered('b', { block: true }))] });
    await attempt(fail());
    await store.act({ kind: 'remove' }, ['b']);
    await store.oversight.putRecords([{ kind: 'workers', name: 'w1', text: '{}', keepForMs: 1000 }]);
    now += KEY_AFTERLIFE_MS;
    await store.oversight.putRecords([]);
    let sweeps = 1;
    while ((await store.sweep(10)).nextInMs === 0) sweeps++;

    expect(sweeps).toBeGreaterThan(4);
    const logs = ['log', 'log:task:report', 'log:tenant:acme'].map((name) => `{n}:${name}`);
    const forGood = ['paces', 'senders', 'store', 'streams'].map((name) => `{n}:${name}`);
    expect((await server.call(['KEYS', '*'])).sort()).toEqual([...logs, ...forGood]);
    for (const log of logs) expect(await server.call(['XLEN', log])).toBe(0);
  });

  it('leaves no key of an expired status record, though its kind is never used again', async (test) => {
    const { start, defer } = site(test);
    const server = await start();
    let now = Date.now();
    const store = await openRedisStore(server.url, { namespace: 'n', clock: () => now });
    defer(() => store.close());
    await store.oversight.putRecords(ids('kind', 50).map((kind) => ({ kind, name: 'a', text: '', keepForMs: 1000 })));
    now += 1000;
    await store.oversight.putRecords([{ kind: 'workers', name: 'w1', text: '{}', keepForMs: 1000 }]);
    expect((await keysLeft(server)).sort()).toEqual(['{n}:expiring-notes', '{n}:notes', '{n}:posted:workers']);
    expect(await server.call(['HLEN', '{n}:notes'])).toBe(1);
  });

  it('lists by time what was accepted while the clock went back', async (test) => {
    const { start, defer } = site(test);
    let now = 0;
    const store = await openRedisStore((await start()).url, { namespace: 'n', clock: () => now });
    defer(() => store.close());
    const times = [10, 50, 60, 70, 20, 30, 40, 80];
    for (now of times) await store.write({ accept: [submission(`at${now}`)] });
    for (const since of times) {
      const { operations } = await store.list({ since, until: since + 1, limit: 10 });
      expect(operations.map(({ id }) => id)).toEqual([`at${since}`]);
    }
  });

  it('spreads a flood of follow-ups over several scripts, loses none, and keeps a line in order', async (test) => {
    const { start, open } = site(test);
    const server = await start();
    const { store, submit, claim, finish } = await open(server.url);
    const terms = { policy: '{}', keepForMs: 0 };
    const followUps = span(1, MAX_FOLLOW_UPS).map((to) => followUp(to, { terms, line: to === 1 ? 'line' : undefined }));
    const causes = ids('a', 20);
    await submit(...causes.map((id) => ordered(id, {}, { followUps })));
    await finish((await claim()).reverse());
    expect(await server.call(['ZCARD', '{raincheck}:live'])).toBe(500);
    await store.act({ kind: 'remove' }, causes);

    const told = [];
    for (let busy = true; busy; ) {
      const { changed } = await store.sweep(1000);
      const { claimed } = await store.write({ claim: claimOf({ limit: 1000, tasks: [{ name: 'side' }] }) });
      await finish(claimed);
      told.push(...claimed.map(({ input }) => JSON.parse(input)));
      busy = changed || claimed.length > 0;
    }
    expect(told.map(({ to, cause }) => `${cause.id} ${to} ${cause.result}`).sort()).toEqual(
      causes.flatMap((id) => followUps.map(({ to }) => `${id} ${to} done`)).sort(),
    );
    expect(told.filter(({ to }) => to === 1).map(({ cause }) => cause.id)).toEqual(causes);
    expect(await server.call(['EXISTS', ...['debts', 'follow-ups', 'inputs'].map((key) => `{raincheck}:${key}`)])).toBe(
      0,
    );
  });

  it('copies a long result into only a few follow-ups in one script', async (test) => {
    const { start, open } = site(test);
    const { store, submit, claim } = await open((await start()).url);
    await submit({ id: 'a', followUps: span(1, 5).map((to) => followUp(to)) });
    await store.write({ settle: (await claim()).map((lease) => ({ ...lease, verdict: succeed(long(9 * 2 ** 20)) })) });
    const accepted = async () => (await store.list({ task: 'side', limit: 9 })).operations.length;
    expect(await accepted()).toBe(2);
    expect([(await store.sweep(1)).nextInMs, await accepted()]).toEqual([0, 4]);
    await store.sweep(1);
    expect(await accepted()).toBe(5);
  });

  it('offers from among more tenants than a window', async (test) => {
    const { start, open } = site(test);
    const { store, submit } = await open((await start()).url);
    await submit(...['a1', 'a2', 'b1', 'b2', 'c1', 'd1', 'e1'].map((id) => ({ id, tenant: id[0] })));
    const offer = async (window) => (await store.offer({ window, tasks: [{ name: TASK }] }))[0].ids;
    expect([await offer(1), await offer(3), await offer(5)]).toEqual([['a1'], ['a2', 'b1'], ['b2', 'c1']]);
  });

  it("takes batches that are longer than Lua's stack", async (test) => {
    const { start, open } = site(test);
    const { store, submit, claim, finish } = await open((await start()).url);
    const all = ids('a', 8100);
    await submit(...all);
    expect(await store.ended(all)).toEqual([]);
    await finish(await claim(all.length));
    expect(await store.ended(all)).toEqual(all);
  });

  it('writes none of a batch with an item that would stop its script midway', async (test) => {
    const { start, open } = site(test);
    const { submit, claim } = await open((await start()).url);
    for (const bad of [{ delayMs: Number.NaN }, { task: 'a\0b' }, { input: '"\ud800"' }]) {
      await expect(submit('good', { id: 'bad', ...bad })).rejects.not.toHaveProperty('code');
    }
    expect(await claim()).toEqual([]);
  });

  it('answers a submit at maxmemory with a 503 that says why', async (test) => {
    const { start, defer } = site(test);
    const redis = await start();
    const server = await (await deployment({ store: redis.url, defer })).serve();
    await redis.call(['CONFIG', 'SET', 'maxmemory', '1']);
    const answer = await fetch(`${server.url}/v1/tasks/echo`, {
      method: 'POST',
      headers: { 'content-type': 'application/json' },
      body: '{}',
    });
    expect(answer.status).toBe(503);
    expect(await answer.json()).toMatchObject({
      code: 'unavailable',
      detail: expect.stringContaining('out of memory'),
    });
  });
});
