import { connect } from 'node:net';
import { describe, expect, it } from 'vitest';
import { deployment } from '../rig/deployment.js';
import { eventually, hasRedis, refusalOf, site } from './site.js';

const warningsOf = ({ report }) =>
  report()
    .remarks.filter(({ level }) => level === 'warn')
    .map(({ text }) => text);

describe.skipIf(!hasRedis).concurrent("Redis's settings", () => {
  for (const [name, unsafe, safe] of [
    ['appendfsync', 'everysec', 'always'],
    ['appendfsync', 'no', 'always'],
    ['no-appendfsync-on-rewrite', 'yes', 'no'],
    ['appendonly', 'no', 'yes'],
  ]) {
    it(`with no replica, refuses ${name} ${unsafe}, at the start and later`, async (test) => {
      const { start, open } = site(test);
      const server = await start();
      const running = await open(server.url);
      await server.call(['CONFIG', 'SET', name, unsafe]);
      const waysOut = `Set ${name} ${safe}, or connect a replica. To accept the loss, add ?volatile=true`;
      expect(await refusalOf(server.url)).toContain(waysOut);
      expect(await refusalOf(`${server.url}?wait=0`)).toContain(waysOut);
      expect((await open(`${server.url}?volatile=true`)).report()).toMatchObject({
        refusal: undefined,
        unsynced: true,
      });
      await eventually(async () => expect(running.report().refusal).toContain(waysOut));
      await server.call(['CONFIG', 'SET', name, safe]);
      await eventually(async () => expect(running.report()).toMatchObject({ refusal: undefined, unsynced: false }));
    });
  }

  it('accepts everysec with a replica, and after a failover that leaves none', async (test) => {
    const { start, startReplica, open } = site(test);
    const config = ['appendfsync everysec'];
    const server = await start({ config });
    const replica = await startReplica(server, config);
    expect(warningsOf(await open(server.url))).toEqual([]);
    expect(warningsOf(await open(`${server.url}?wait=0`))).toEqual([expect.stringMatching(/wait=0.*everysec/)]);

    await server.kill();
    await replica.call(['REPLICAOF', 'NO', 'ONE']);
    const newcomer = await open(replica.url);
    expect(warningsOf(newcomer)).toEqual([expect.stringMatching(/no replica.*everysec/)]);

    // Redis forgets in the end that it was replicated. Then a start is refused, and what is running goes on.
    await replica.call(['CONFIG', 'SET', 'repl-backlog-ttl', '1']);
    await eventually(async () => expect(await refusalOf(replica.url)).toContain('appendfsync everysec'));
    await new Promise((resolve) => {
      let reports = 0;
      newcomer.store.durability.watch(() => ++reports === 3 && resolve(undefined));
    });
    expect(newcomer.report().refusal).toBeUndefined();
  });

  it('can start on everysec once a replica has left, but does not take a backup for a replica', async (test) => {
    const { start, startReplica, open } = site(test);
    const server = await start({ config: ['appendfsync everysec'] });
    const hasConnected = (count) =>
      eventually(async () => expect(await server.call(['INFO'])).toContain(`connected_slaves:${count}`));
    // What "redis-cli --rdb" sends.
    const backup = connect(server.port, '127.0.0.1').on('error', () => {});
    backup.write('SYNC\r\n');
    await hasConnected(1);
    expect(await refusalOf(server.url)).toContain('appendfsync everysec, and no replica');
    backup.destroy();
    await hasConnected(0);
    expect(await refusalOf(server.url)).toContain('appendfsync everysec, and no replica');

    await (await startReplica(server)).kill();
    await hasConnected(0);
    const lenient = await open(`${server.url}?wait=connected`);
    expect(warningsOf(lenient)).toEqual([expect.stringMatching(/no replica.*everysec/)]);
  });

  it('says what it could not check, where CONFIG is renamed or denied', async (test) => {
    const { start, open } = site(test);
    const renamed = await start({ config: ['appendfsync everysec', 'rename-command CONFIG ""'] });
    const rights = '~{raincheck}:* &{raincheck}:* +@all -@dangerous +info';
    const { port } = await start({
      config: ['appendfsync everysec', `user blind on >pw ${rights}`, `user sighted on >pw ${rights} +config|get`],
    });
    for (const url of [renamed.url, `redis://blind:pw@127.0.0.1:${port}`]) {
      const handle = await open(url);
      expect(await handle.submit('a')).toEqual(['created a']);
      expect(warningsOf(handle)).toEqual([
        expect.stringContaining('Could not check appendfsync and no-appendfsync-on-rewrite'),
      ]);
    }
    expect(await refusalOf(`redis://sighted:pw@127.0.0.1:${port}`)).toContain('appendfsync everysec');
  });

  it('checks a new connection before it is used', async (test) => {
    const { start, open } = site(test);
    const server = await start({ config: ['maxmemory-policy allkeys-lfu'] });
    await server.call(['CONFIG', 'SET', 'maxmemory-policy', 'noeviction']);
    const { recovered, report } = await open(server.url);
    await server.restart();
    await recovered();
    expect(report().refusal).toContain('allkeys-lfu');
  });

  it('answers 503 with the cause while Redis may evict, finishes accepted work, and recovers', async (test) => {
    const { start, defer } = site(test);
    const redis = await start();
    const place = await deployment({ store: redis.url, defer });
    const [gateway, other] = [await place.serve('--workers', '0'), await place.serve()];
    await gateway.post('/v1/tasks/echo/pause');
    const id = await gateway.submit('echo', 'accepted');
    await redis.call(['CONFIG', 'SET', 'maxmemory-policy', 'allkeys-lru']);
    await Promise.all([gateway, other].map((each) => each.printed(/Submits are refused.*allkeys-lru/)));

    for (const refused of [await gateway.run('echo', 'new'), await gateway.get('/readyz')]) {
      expect(refused).toMatchObject({ status: 503, text: expect.stringMatching(/allkeys-lru.*noeviction/) });
    }
    expect((await gateway.get('/metrics')).text).toContain('raincheck_store_unsafe 1');
    await gateway.post('/v1/tasks/echo/resume');
    expect((await gateway.result(id)).body).toBe('accepted');

    await redis.call(['CONFIG', 'SET', 'maxmemory-policy', 'noeviction']);
    await gateway.printed(/safe again/);
    expect((await gateway.get('/readyz')).status).toBe(200);
    expect((await gateway.run('echo', 'new')).body).toBe('new');
    expect(gateway.output.stdout.match(/Submits are refused/g)).toHaveLength(1);
  });
});
