import { describe, expect, it } from 'vitest';
import { findOpenssl, newCertificate } from '../services/certificate.js';
import { freePorts } from '../services/program.js';
import { expectHints, hasRedis, refusalOf, site } from './site.js';

describe.skipIf(!hasRedis).concurrent('opening Redis', () => {
  it('refuses a policy that evicts, even where CONFIG is forbidden', async (test) => {
    const { start, open } = site(test);
    const withPolicy = (policy: string) =>
      start({ config: [`maxmemory-policy ${policy}`, 'rename-command CONFIG ""'] });
    expect(await refusalOf(`${(await withPolicy('allkeys-lru')).url}?volatile=true`)).toMatch(
      /allkeys-lru.*noeviction/,
    );
    expect(await (await open((await withPolicy('volatile-lru')).url)).submit('a')).toEqual(['created a']);
  });

  it('needs an append-only file, a replica, or ?volatile=true', async (test) => {
    const { start, startReplica, open } = site(test);
    const server = await start({ config: ['appendonly no'] });
    expect(await refusalOf(server.url)).toMatch(/no append-only file, and no replica.*appendonly yes/);
    expect(await server.call(['DBSIZE'])).toBe(0);
    expect(await refusalOf(`${server.url}?volatile=yes`)).toMatch(/true or false/);
    await open(`${server.url}?volatile=true`);
    const replica = await startReplica(server);
    await open(server.url);
    expect(await refusalOf(replica.url)).toMatch(/is a replica/);
    expect(await refusalOf(`${server.url}?wait=2`)).toMatch(/has 1 replicas.*wait=2/);
    expect(await refusalOf(`${server.url}?wait=all`)).toMatch(/a number of replicas/);
  });

  it('names a wrong port, password or database, and never the password', async (test) => {
    const { start, open } = site(test);
    const { port } = await start({ config: ['requirepass "right/#@%"'] });
    const [closed] = await freePorts(1);
    const right = `:${encodeURIComponent('right/#@%')}@127.0.0.1`;
    const refusals = {
      [`redis://${right}:${closed}`]: /ECONNREFUSED.*Check the host and port/,
      [`redis://:wrong@127.0.0.1:${port}`]: /WRONGPASS.*Check the user and password/,
      [`redis://127.0.0.1:${port}`]: /NOAUTH.*Check the user and password/,
      [`redis://:right/#@%@127.0.0.1:${port}`]: /percent-encode/,
      [`redis://${right}:${port}/99`]: /Check the database number/,
      [`redis+cluster://${right}:${port}`]: /leave out \+cluster/,
    };
    for (const [url, expected] of Object.entries(refusals)) {
      const message = await refusalOf(url);
      expect(message).toMatch(expected);
      expect(message).not.toMatch(/right|wrong/);
    }
    const [first, second] = [await open(`redis://${right}:${port}`), await open(`redis://${right}:${port}/2`)];
    await second.submit('a');
    expect(await first.statuses('a')).toEqual(['gone']);
  });

  it('warns if it may not have a restarted server rewrite its file', async (test) => {
    const { start, open } = site(test);
    const server = await start({ config: ['user narrow on >pw ~* &* +@all -bgrewriteaof'] });
    const narrow = `redis://narrow:pw@127.0.0.1:${server.port}`;
    await (await open(narrow)).submit('a');
    await server.restart();
    const remarksAt = async (url: string) => (await open(url)).store.durability.report.remarks.map(({ text }) => text);
    const warning = expect.stringContaining('forbids BGREWRITEAOF');
    expect(await remarksAt(narrow)).toContainEqual(warning);
    expect(await remarksAt(server.url)).not.toContainEqual(warning);
  });

  it('refuses a user whose rights would stop a script midway', async (test) => {
    const { start, open } = site(test);
    const users = { narrow: '&{raincheck}:* -@dangerous +info', logless: '&* -xadd', deaf: '' };
    const config = Object.entries(users).map(([name, rules]) => `user ${name} on >pw ~{raincheck}:* +@all ${rules}`);
    const { port } = await start({ config });
    expect(await refusalOf(`redis://logless:pw@127.0.0.1:${port}`)).toMatch(/may not run XADD.*ACL/);
    expect(await refusalOf(`redis://deaf:pw@127.0.0.1:${port}`)).toMatch(/channel.*ACL/);
    expect(await (await open(`redis://narrow:pw@127.0.0.1:${port}`)).submit('a')).toEqual(['created a']);
  });

  it('refuses a newer schema, also when it arrives later, and leaves it so', async (test) => {
    const { start, open } = site(test);
    const server = await start();
    const { submit } = await open(server.url);
    await server.call(['HSET', '{raincheck}:store', 'version', '999']);
    expect(await refusalOf(server.url)).toMatch(/^The store's schema is version 999.*Upgrade/);
    await expect(submit('a')).rejects.toMatchObject({ code: 'unavailable', message: expect.stringContaining('999') });
    expect(await server.call(['HGET', '{raincheck}:store', 'version'])).toBe('999');
  });

  it.skipIf(!findOpenssl())('speaks TLS, and checks the certificate', async (test) => {
    const { start, open, defer } = site(test);
    const { ca, cert, key } = newCertificate(defer);
    const { port } = await start({
      config: (port) => [
        'port 0',
        `tls-port ${port}`,
        `tls-ca-cert-file ${ca}`,
        `tls-cert-file ${cert}`,
        `tls-key-file ${key}`,
      ],
    });
    const url = `rediss://localhost:${port}?ca=${ca}&cert=${cert}&key=${key}`;
    await expectHints(await open(url), await open(url.replace('localhost', '127.0.0.1')));
    expect(await refusalOf(url.replace(`ca=${ca}&`, ''))).toMatch(/certificate.*\?ca=PATH/);
    expect(await refusalOf(url.replace(ca, `${ca}.missing`))).toMatch(/Cannot read.*PEM/);
    expect(await refusalOf(`redis://127.0.0.1:${port}`)).toMatch(/uses TLS/);
  });
});
