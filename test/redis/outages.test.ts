import { readdirSync, statSync, truncateSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { claimOf, ids, keyed, submission, succeed, TASK } from '../../src/store/conformance/builders.js';
import { deployment } from '../rig/deployment.js';
import { eventually, expectHints, hasRedis, refusalOf, site, UNAVAILABLE } from './site.js';

function everyVerb({ store }) {
  return [
    store.write({ accept: [submission('refused')], claim: claimOf() }),
    store.act({ kind: 'cancel' }, ['a']),
    store.sweep(1),
    store.offer({ window: 1, tasks: [] }),
    store.get(['a']),
    store.ended(['a']),
    store.attempts('a'),
    store.list({ limit: 1 }),
    store.readStream({ tenant: 'acme', stream: 's', after: 0, limit: 1, maxBytes: 1 }),
  ].map((verb) => expect(verb).rejects.toMatchObject(UNAVAILABLE));
}

describe.skipIf(!hasRedis).concurrent('Redis in trouble', () => {
  it('loses no acknowledged submit to kill -9, and comes back unaided', async (test) => {
    const { start, open } = site(test);
    const server = await start();
    const [one, other] = [await open(server.url), await open(server.url)];
    await one.submit('a');
    const leases = await one.claim();
    const acknowledged: string[] = [];
    const submitters = ids('from', 8).map(async (from) => {
      for (const batch of ids(`${from}-`, 1000)) {
        await one.submit(...ids(`${batch}-`, 5));
        if (acknowledged.push(...ids(`${batch}-`, 5)) === 1000) void server.kill();
      }
    });
    for (const ended of await Promise.allSettled(submitters)) expect(ended).toMatchObject({ reason: UNAVAILABLE });
    await Promise.all(everyVerb(one));

    await server.restart();
    await one.recovered();
    expect(await one.store.ended(acknowledged)).toEqual([]);
    expect(await one.statuses('refused')).toEqual(['gone']);
    expect(await one.finish(leases)).toEqual(['applied']);
    await expectHints(one, other);
  });

  it('never applies a write that a crash cut short, even at the start after next', async (test) => {
    const { start, open } = site(test);
    const server = await start();
    const { submit, claim, recovered } = await open(server.url);
    await submit('a');
    await submit('torn');
    await server.kill();
    const folder = join(server.data, 'appendonlydir');
    const file = join(
      folder,
      readdirSync(folder).find((name) => name.endsWith('.incr.aof')),
    );
    truncateSync(file, statSync(file).size - 1);
    await server.restart();
    await recovered();
    await submit('b');
    await eventually(async () => expect(await server.call(['INFO'])).toContain('aof_rewrite_in_progress:0'));
    await server.restart();
    await recovered();
    expect(await claim()).toMatchObject([{ id: 'a' }, { id: 'b' }]);
  });

  it('gives up on a frozen server, which then applies nothing that was refused', async (test) => {
    const { start, open } = site(test);
    const server = await start();
    const [one, other] = [await open(server.url), await open(server.url)];
    await one.submit('a');
    server.freeze();
    await Promise.all([...everyVerb(one), expect(refusalOf(server.url)).resolves.toMatch(/timeout/)]);
    server.thaw();
    await one.recovered();
    expect(await one.statuses('a', 'refused')).toEqual(['queued', 'gone']);
    await expectHints(one, other);
  });

  it("keeps to a write's own patience, on a connection that outlasts it", async (test) => {
    const { start, open } = site(test);
    const server = await start();
    const { store, submit, statuses } = await open(server.url);
    await submit('a');
    server.freeze();
    await expect(store.write({ accept: [submission('late')] }, 100)).rejects.toMatchObject(UNAVAILABLE);
    server.thaw();
    expect(await statuses('late')).toEqual(['gone']);
  });

  it('goes on after SCRIPT FLUSH', async (test) => {
    const { start, open } = site(test);
    const server = await start();
    const { submit, statuses } = await open(server.url);
    await submit('a');
    await statuses('a');
    await server.call(['SCRIPT', 'FLUSH']);
    expect(await Promise.all([submit('b'), submit('c')])).toEqual([['created b'], ['created c']]);
    expect(await statuses('a', 'b')).toEqual(['queued', 'queued']);
  });

  it('keeps its id, and repeats no fence, when the server comes back empty', async (test) => {
    const { start, open } = site(test);
    const server = await start({ config: ['appendonly no'] });
    const url = `${server.url}?volatile=true`;
    const { store, submit, claim, finish, recovered } = await open(url);
    await submit('a');
    const before = await claim();
    await server.restart();
    await recovered();
    expect((await open(url)).store.id).toBe(store.id);
    await submit('a');
    expect(await finish([...before, ...(await claim())])).toEqual(['lost', 'applied']);
  });

  it('serves files from every process when a newcomer is first to an emptied server', async (test) => {
    const { start, defer } = site(test);
    const redis = await start({ config: ['appendonly no'] });
    const place = await deployment({ store: `${redis.url}?volatile=true`, defer });
    const old = await place.serve();
    expect((await old.run('file')).status).toBe(200);
    old.signal('SIGSTOP');
    defer(() => old.signal('SIGCONT'));
    await redis.call(['FLUSHALL']);
    const newcomer = await place.serve('--workers', '0');
    const id = await newcomer.submit('file', { text: 'after' });
    old.signal('SIGCONT');

    const { url } = (await newcomer.result(id)).body.file;
    const path = new URL(url, `${old.url}/v1/operations/${id}/result`).pathname;
    expect([(await newcomer.get(path)).text, (await old.get(path)).text]).toEqual(['after', 'after']);
  });

  it('refuses submits at maxmemory, while the rest of their write and all else goes on', async (test) => {
    const { start, open } = site(test);
    const server = await start();
    const { store, submit, claim, statuses } = await open(server.url);
    await submit('a', 'b', keyed('c', 'k'), { id: 'd', terms: { keepForMs: 0 } });
    const [a, b] = await claim(2);
    await server.call(['CONFIG', 'SET', 'maxmemory', '1']);
    const written = await store.write({
      accept: ['new', keyed('repeat', 'k')].map(submission),
      renew: [{ ...a, leaseMs: 1000, progress: '1' }],
      settle: [{ ...b, verdict: succeed(JSON.stringify('x'.repeat(5000))) }],
      claim: claimOf({ limit: 1 }),
    });
    expect(written).toMatchObject({
      accepted: [{ kind: 'refused', reason: 'unavailable' }, { kind: 'existing' }],
      renewed: ['held'],
      settled: ['applied'],
      claimed: [{ id: 'c' }],
    });
    expect(await store.offer({ window: 9, tasks: [{ name: TASK }] })).toMatchObject([{ ids: ['d'] }]);
    await store.act({ kind: 'remove' }, ['b']);
    await store.act({ kind: 'cancel' }, ['d']);
    await store.sweep(10);
    expect(await statuses('new', 'b', 'd')).toEqual(['gone', 'gone', 'gone']);
    await server.call(['CONFIG', 'SET', 'maxmemory', '0']);
    expect(await submit('new')).toEqual(['created new']);
  });

  it('is unavailable while its server is a replica', async (test) => {
    const { start, open } = site(test);
    const [server, promoted] = [await start(), await start()];
    const { submit, recovered } = await open(server.url);
    await server.call(['REPLICAOF', '127.0.0.1', String(promoted.port)]);
    await expect(submit('a')).rejects.toMatchObject(UNAVAILABLE);
    await server.call(['REPLICAOF', 'NO', 'ONE']);
    await recovered();
    expect(await submit('a')).toEqual(['created a']);
  });
});
