import { readFileSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { findOpenssl, newCertificate } from '../services/certificate.js';
import { freePorts } from '../services/program.js';
import type { RedisServer } from '../services/redis.js';
import { disconnect, startCluster, startSentinels, watching } from '../services/redis-failover.js';
import { eventually, expectHints, hasRedis, refusalOf, site, UNAVAILABLE } from './site.js';

/** Work that was accepted or begun before the failure goes on after it, and so do hints. */
async function expectToSurvive(open, url: string, fail: () => unknown, failedOver?: () => unknown) {
  const [one, other] = [await open(url), await open(url)];
  await eventually(async () => expect(one.report().replicas).toBe(1));
  await one.submit('running', 'queued');
  const leases = await one.claim(1);
  await fail();
  await expect(one.submit('refused')).rejects.toMatchObject(UNAVAILABLE);
  await failedOver?.();
  await Promise.all([one.recovered(), other.recovered()]);
  expect(await one.finish(leases)).toEqual(['applied']);
  expect(await other.claim()).toMatchObject([{ id: 'queued' }]);
  await expectHints(one, other);
}

/** The primary cannot tell the two apart, but only the replica that is cut off could be promoted. */
async function expectToWaitOnlyForTheLiving(open, url: string, cutOff: RedisServer) {
  const { submit, report, recovered } = await open(url);
  await submit('before');
  await disconnect(cutOff);
  await eventually(async () => expect(report().refusal).toMatch(/not connected.*could be promoted/));
  await expect(submit('refused')).rejects.toThrow('only 1 of 2 replicas');
  expect(await refusalOf(url)).toMatch(/could be promoted.*\?wait=connected/);
  expect(await (await open(`${url}?wait=connected`)).submit('risked')).toEqual(['created risked']);
  await cutOff.kill();
  await recovered();
  expect([report().refusal, await submit('after')]).toEqual([undefined, ['created after']]);
}

const tlsOn = (port: number, { ca, cert, key }) => [
  ...[`tls-port ${port}`, `tls-ca-cert-file ${ca}`, `tls-cert-file ${cert}`, `tls-key-file ${key}`],
  ...['port 0', 'tls-auth-clients no', 'tls-replication yes', 'tls-cluster yes'],
];

describe.skipIf(!hasRedis).concurrent('Redis with Sentinel', () => {
  for (const how of ['kill', 'freeze']) {
    it(`follows a failover after a ${how}`, async (test) => {
      const { start, startReplica, open } = site(test);
      const primary = await start();
      const replica = await startReplica(primary);
      const sentinel = await start({ sentinel: true, config: [...watching(primary), 'requirepass watch'] });
      const ask = async (what: string) =>
        String(await sentinel.call(['SENTINEL', what, 'main'], { password: 'watch' }));
      await eventually(async () => expect(await ask('REPLICAS')).toContain('master-link-status,ok'));
      const [closed] = await freePorts(1);
      const url = `redis+sentinel://127.0.0.1:${closed},127.0.0.1:${sentinel.port}/main/1?sentinelPassword=watch`;
      // A sentinel names the new primary before it announces the switch, which ends connections once more.
      const switched = () => eventually(async () => expect(await ask('MASTER')).toContain(`port,${replica.port}`));
      await expectToSurvive(open, url, primary[how], switched);
    });
  }

  it('loses no acknowledged submit to a planned failover, in which the old primary lives on', async (test) => {
    const { start, startReplica, open } = site(test);
    const primary = await start();
    const replica = await startReplica(primary);
    const sentinel = await start({ sentinel: true, config: watching(primary) });
    const { store, submit } = await open(`redis+sentinel://127.0.0.1:${sentinel.port}/main`);
    await eventually(async () => expect(await sentinel.call(['SENTINEL', 'FAILOVER', 'main'])).toBe('OK'));
    const acknowledged: string[] = [];
    await eventually(async () => {
      const id = crypto.randomUUID();
      await submit(id);
      acknowledged.push(id);
      expect(await replica.call(['INFO', 'replication'])).toContain('role:master');
      expect(await primary.call(['HEXISTS', '{raincheck}:operations', id])).toBe(0);
      expect(await replica.call(['HEXISTS', '{raincheck}:operations', id])).toBe(1);
    });
    expect(await store.ended(acknowledged)).toEqual([]);
  });

  it('writes nothing without a replica that could be promoted, but goes on without a dead one', async (test) => {
    const { defer, open } = site(test);
    const { nodes, url } = await startSentinels(defer, 1);
    await expectToWaitOnlyForTheLiving(open, url, nodes[2]);
  });

  it('does not believe a sentinel that has lost the others when it says that a replica is dead', async (test) => {
    const { defer, open } = site(test);
    const { nodes, sentinels, url } = await startSentinels(defer, 3);
    const { submit, report, recovered } = await open(url);
    await Promise.all([sentinels[1], sentinels[2], nodes[2]].map((server) => server.kill()));
    await eventually(async () => expect(report().refusal).toMatch(/could be promoted/));
    await expect(submit('refused')).rejects.toMatchObject(UNAVAILABLE);
    expect(await refusalOf(url)).toMatch(/could be promoted/);
    await sentinels[1].restart();
    await recovered();
  });

  it('says what is wrong with a URL', async (test) => {
    const { start } = site(test);
    const sentinel = await start({ sentinel: true, config: watching(await start()) });
    expect(await refusalOf(sentinel.url)).toMatch(/is a sentinel.*redis\+sentinel/);
    expect(await refusalOf(`redis+sentinel://127.0.0.1:${sentinel.port}/mian`)).toMatch(/Check the primary's name/);
  });

  it.skipIf(!findOpenssl())('speaks TLS', async (test) => {
    const { start, open, defer } = site(test);
    const certificate = newCertificate(defer);
    const primary = await start({ config: (port) => tlsOn(port, certificate) });
    const sentinel = await start({
      sentinel: true,
      config: (port) => [...tlsOn(port, certificate), ...watching(primary)],
    });
    const url = `rediss+sentinel://127.0.0.1:${sentinel.port}/main?ca=${certificate.ca}`;
    await expectHints(await open(url), await open(url));
  });
});

describe.skipIf(!hasRedis).concurrent('Redis Cluster', () => {
  it('follows a failover, though the URL names only the node that died', async (test) => {
    const { defer, open } = site(test);
    const [[primary]] = await startCluster(defer, [1, 0, 0]);
    await expectToSurvive(open, `redis+cluster://127.0.0.1:${primary.port}`, primary.kill);
  });

  it('writes nothing without a replica that could be promoted, but goes on without a dead one', async (test) => {
    const { defer, open } = site(test);
    const [[primary, , replica]] = await startCluster(defer, [2, 0, 0]);
    await expectToWaitOnlyForTheLiving(open, `redis+cluster://127.0.0.1:${primary.port}`, replica);
  });

  it('writes nothing while its slot is being moved, and then follows it', async (test) => {
    const { defer, open } = site(test);
    const [from, to, third] = (await startCluster(defer, [0, 0, 0])).flat();
    expect(await refusalOf(from.url)).toMatch(/node of a cluster.*redis\+cluster/);
    const { submit, claim, recovered } = await open(`redis+cluster://127.0.0.1:${third.port}`);
    await submit('a');

    const slot = String(await from.call(['CLUSTER', 'KEYSLOT', 'raincheck']));
    const [fromId, toId] = await Promise.all([from, to].map((node) => node.call(['CLUSTER', 'MYID'])));
    await to.call(['CLUSTER', 'SETSLOT', slot, 'IMPORTING', fromId]);
    await from.call(['CLUSTER', 'SETSLOT', slot, 'MIGRATING', toId]);
    for (const key of await from.call(['CLUSTER', 'GETKEYSINSLOT', slot, '100'])) {
      await expect(submit('refused')).rejects.toMatchObject(UNAVAILABLE);
      await from.call(['MIGRATE', '127.0.0.1', String(to.port), key, '0', '20000']);
    }
    for (const node of [to, from, third]) await node.call(['CLUSTER', 'SETSLOT', slot, 'NODE', toId]);
    await recovered();
    expect(await claim()).toMatchObject([{ id: 'a' }]);
  });

  it.skipIf(!findOpenssl())('speaks TLS', async (test) => {
    const { start, open, defer } = site(test);
    const certificate = newCertificate(defer);
    const [bus] = await freePorts(1);
    const node = await start({
      config: (port) => [...tlsOn(port, certificate), 'cluster-enabled yes', `cluster-port ${bus}`],
    });
    const options = { tls: { ca: readFileSync(certificate.ca) } };
    await node.call(['CLUSTER', 'ADDSLOTSRANGE', '0', '16383'], options);
    await eventually(async () => expect(await node.call(['CLUSTER', 'INFO'], options)).toContain('cluster_state:ok'));
    const url = `rediss+cluster://localhost:${node.port}?ca=${certificate.ca}`;
    await expectHints(await open(url), await open(url));
  });
});
