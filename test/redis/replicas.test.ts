import { describe, expect, it } from 'vitest';
import { keyed, TASK } from '../../src/store/conformance/builders.js';
import { deployment } from '../rig/deployment.js';
import { findProgram, PATH, startProgram } from '../services/program.js';
import { eventually, hasRedis, refusalOf, site, UNAVAILABLE } from './site.js';

const holds = (server, id: string) => server.call(['HEXISTS', '{raincheck}:operations', id]);
const lists = (primary, text: string) =>
  eventually(async () => expect(await primary.call(['INFO', 'replication'])).toContain(text));

describe.skipIf(!hasRedis).concurrent.each(['', '?wait=1'])(
  'Redis with a replica, at a URL that ends "%s"',
  (query) => {
    it('answers only what the replica has, and makes no more writes while it is behind', async (test) => {
      const { start, startReplica, open } = site(test);
      const server = await start();
      const replica = await startReplica(server);
      const [one, other] = [await open(server.url + query), await open(server.url + query)];
      await one.submit('a');
      expect(await holds(replica, 'a')).toBe(1);
      replica.freeze();
      await expect(one.submit(keyed('doubtful', 'k'))).rejects.toThrow('only 0 of 1 replicas');
      await expect(other.submit(keyed('repeat', 'k'))).rejects.toMatchObject(UNAVAILABLE);
      await expect(one.claim()).rejects.toMatchObject(UNAVAILABLE);
      const record = { kind: 'k', name: 'n', text: '', keepForMs: 1000 };
      await one.store.oversight.putRecords([record]);
      await expect(one.store.oversight.putRecords([{ ...record, durable: true }])).rejects.toMatchObject(UNAVAILABLE);
      expect(await one.statuses('a')).toEqual(['queued']);
      expect(await one.store.offer({ window: 1, tasks: [{ name: TASK }] })).toMatchObject([{ ids: ['a'] }]);
      replica.thaw();
      await one.recovered();
      expect(await one.submit(keyed('repeat', 'k'))).toEqual(['existing doubtful']);
    });

    it('acknowledges nothing between the promotion of the replica and the demotion of the primary', async (test) => {
      const { start, startReplica, open } = site(test);
      const server = await start();
      const replica = await startReplica(server);
      const { submit, statuses } = await open(server.url + query);
      await replica.call(['REPLICAOF', 'NO', 'ONE']);
      await lists(server, 'connected_slaves:0');
      const refused = expect(submit('a')).rejects.toMatchObject(UNAVAILABLE);
      await eventually(async () => expect(await holds(server, 'a')).toBe(1));
      await server.call(['REPLICAOF', '127.0.0.1', String(replica.port)]);
      await refused;
      await expect(submit('b')).rejects.toMatchObject(UNAVAILABLE);
      await expect(statuses('unknown')).rejects.toMatchObject(UNAVAILABLE);
    });

    it('shows no outcome or removal that a failover could undo', async (test) => {
      const { start, startReplica, open } = site(test);
      const server = await start();
      const replica = await startReplica(server);
      const [writer, reader] = [await open(`${server.url}?wait=0`), await open(server.url + query)];
      await writer.submit({ id: 'a', order: { stream: 's', serial: false, block: false } }, 'b');
      replica.freeze();
      await writer.finish(await writer.claim());
      await writer.store.act({ kind: 'remove' }, ['b']);
      const reads = () => [
        reader.statuses('a'),
        reader.statuses('b'),
        reader.store.list({ limit: 9 }).then(({ operations }) => operations.map(({ status }) => status)),
        reader.store
          .readStream({ tenant: 'acme', stream: 's', after: 0, limit: 9, maxBytes: 99 })
          .then(({ through }) => through),
        reader.store.attempts('a').then(({ length }) => length),
        reader.store.act({ kind: 'cancel' }, ['a']).then(([{ operation }]) => operation.status),
      ];
      expect(await Promise.allSettled(reads())).toMatchObject(Array(6).fill({ reason: UNAVAILABLE }));
      replica.thaw();
      await eventually(async () =>
        expect(await Promise.all(reads())).toEqual([['succeeded'], ['gone'], ['succeeded'], 1, 1, 'succeeded']),
      );
    });
  },
);

describe.skipIf(!hasRedis).concurrent("Redis's replicas coming and going", () => {
  it('waits for one that connects after the start, from the very next write', async (test) => {
    const { start, startReplica, open } = site(test);
    const server = await start();
    const { submit } = await open(server.url);
    expect(await submit('a')).toEqual(['created a']);
    (await startReplica(server)).freeze();
    await expect(submit('b')).rejects.toThrow('only 0 of 1 replicas');
  });

  it('waits for both of two, unless the URL asks for fewer', async (test) => {
    const { start, startReplica, open } = site(test);
    const server = await start();
    const [first] = [await startReplica(server), await startReplica(server)];
    const [all, one] = [await open(server.url), await open(`${server.url}?wait=1`)];
    first.freeze();
    await expect(all.submit('a')).rejects.toThrow('only 1 of 2 replicas');
    expect(await one.submit('b')).toEqual(['created b']);
  });

  it('acknowledges nothing while its last replica is away, since that one may have been promoted', async (test) => {
    const { start, startReplica, open } = site(test);
    const server = await start();
    const replica = await startReplica(server);
    const { submit, claim, report, recovered } = await open(server.url);
    await submit('before');
    await replica.call(['REPLICAOF', 'NO', 'ONE']);
    await eventually(async () => expect(report().refusal).toMatch(/lost its replica.*\?wait=connected/));
    await expect(submit('a')).rejects.toMatchObject(UNAVAILABLE);
    await expect(claim()).rejects.toMatchObject(UNAVAILABLE);
    expect(await refusalOf(server.url)).toMatch(/lost its replica.*\?wait=connected/);

    await replica.call(['REPLICAOF', '127.0.0.1', String(server.port)]);
    await eventually(async () => expect(report().refusal).toBeUndefined());
    await recovered();
    expect(await submit('b')).toEqual(['created b']);
    expect(await holds(replica, 'b')).toBe(1);
  });

  it('goes on once one of two has gone', async (test) => {
    const { start, startReplica, open } = site(test);
    const server = await start();
    const [first, second] = [await startReplica(server), await startReplica(server)];
    const { submit, report } = await open(server.url);
    await first.kill();
    await eventually(async () => expect(report().replicas).toBe(1));
    expect(await submit('a')).toEqual(['created a']);
    expect(await holds(second, 'a')).toBe(1);
  });

  it('goes on with no replica at ?wait=connected, but not at ?wait=1', async (test) => {
    const { start, startReplica, open } = site(test);
    const server = await start();
    const replica = await startReplica(server);
    const [lenient, strict] = [await open(`${server.url}?wait=connected`), await open(`${server.url}?wait=1`)];
    await replica.kill();
    await lists(server, 'connected_slaves:0');
    await eventually(async () => expect(lenient.report().replicas).toBe(0));
    expect(await lenient.submit('a')).toEqual(['created a']);
    expect(await lenient.statuses('unknown')).toEqual(['gone']);
    await expect(strict.submit('b')).rejects.toThrow('only 0 of 1 replicas');
  });

  it('does not wait for one that has yet to be sent its first copy', async (test) => {
    const { start, open } = site(test);
    const server = await start({ config: ['repl-diskless-sync-delay 600'] });
    const { submit, report } = await open(server.url);
    await start({ config: [`replicaof 127.0.0.1 ${server.port}`] });
    await lists(server, 'state=wait_bgsave');
    expect(await submit('a')).toEqual(['created a']);
    expect(report().replicas).toBe(0);
  });

  it('does not wait for one that is loading its first copy, and does once it has', async (test) => {
    const { start, open } = site(test);
    const server = await start({ config: ['rdbcompression no'] });
    const { submit, recovered, report } = await open(server.url);
    await server.call(['EVAL', "for n = 1, 2000 do redis.call('SET', n, string.rep('x', 1024)) end", '0']);
    const slowly = ['key-load-delay 100000', 'loading-process-events-interval-bytes 1024'];
    const replica = await start({ config: [`replicaof 127.0.0.1 ${server.port}`, ...slowly] });
    await lists(server, 'state=online');
    await eventually(() => submit('a'));
    await recovered();
    expect(report().replicas).toBe(0);
    expect(await replica.call(['INFO', 'persistence'])).toMatch(/^loading:1/m);

    await replica.call(['CONFIG', 'SET', 'key-load-delay', '0']);
    await eventually(async () => expect(report().replicas).toBe(1));
    replica.freeze();
    await expect(submit('b')).rejects.toThrow('only 0 of 1 replicas');
  });

  it('does not wait for a tool that only reads the stream', async (test) => {
    const { start, open, defer } = site(test);
    const server = await start();
    const { submit } = await open(server.url);
    const cli = findProgram('redis-cli', 'redis-cli', PATH, 'apt-get install redis-tools');
    startProgram(cli, ['-h', '127.0.0.1', '-p', String(server.port), '--replica'], defer);
    await lists(server, 'state=online');
    expect(await submit('a')).toEqual(['created a']);
  });

  it('names a replica that is stuck, or a ban on WAIT, when it cannot start', async (test) => {
    const { start, startReplica, open } = site(test);
    const server = await start({ config: ['user hasty on >pw ~* &* +@all -wait'] });
    const replica = await startReplica(server);
    const hasty = `redis://hasty:pw@127.0.0.1:${server.port}`;
    replica.freeze();
    expect(await refusalOf(server.url)).toMatch(/only 0 of 1 replicas.*frozen/);
    expect(await refusalOf(hasty)).toMatch(/forbids WAIT.*\?wait=0/);
    expect(await (await open(`${hasty}?wait=0`)).submit('a')).toEqual(['created a']);
  });

  it('shows each change in the metrics, and once in the log', async (test) => {
    const { start, startReplica, defer } = site(test);
    const redis = await start();
    const server = await (await deployment({ store: `${redis.url}?wait=connected`, defer })).serve();
    const shows = (count: number) =>
      eventually(async () => expect((await server.get('/metrics')).text).toContain(`store_replicas ${count}\n`));
    await shows(0);
    const replica = await startReplica(redis);
    await shows(1);
    await replica.kill();
    await shows(0);
    expect((await server.run('echo', 1)).status).toBe(200);
    const { stdout } = await server.stop();
    const lines = stdout.split('\n').filter((line) => line.includes('replica'));
    expect(lines.map((line) => JSON.parse(line))).toMatchObject([
      { level: 'info', msg: expect.stringContaining('no replica connected') },
      { level: 'info', msg: expect.stringContaining('wait for its 1 replica') },
      { level: 'warn', msg: expect.stringContaining('no replica connected') },
    ]);
  });
});
