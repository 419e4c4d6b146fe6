import { cpSync, mkdirSync, readdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { BROKER_TIMEOUT_MS } from '../../src/broker/broker.js';
import { SetupError } from '../../src/protocol/errors.js';
import { TASKS } from '../rig/deployment.js';
import { ROOT, raincheck, tempFolder } from '../rig/process.js';
import { type Certificate, findOpenssl, newCertificate } from '../services/certificate.js';
import { scope } from '../services/program.js';
import { findRabbitmq, type RabbitmqServer, startRabbitmq } from '../services/rabbitmq.js';
import { testDeferred } from './deferred-suite.js';
import { testHostLists } from './hosts-suite.js';
import { hurry } from './hurry.js';
import { openLink } from './link.js';
import { testMailRules } from './mail-rules.js';
import { findPika, pikaAt } from './rabbitmq-pika.js';
import { testRabbitmqSites } from './rabbitmq-site.js';
import { driver, notice, outsider, testRabbitmq } from './rabbitmq-suite.js';
import { testMeddling, testSharing } from './work-suite.js';

async function refusalOf(url: string, namespace?: string) {
  const error = await driver(url, namespace).catch((cause) => cause);
  expect(error).toBeInstanceOf(SetupError);
  return error.message;
}

describe.skipIf(!findRabbitmq() || !findPika() || !findOpenssl())('RabbitMQ 3', () => {
  const { defer, cleanUp } = scope();
  let server: RabbitmqServer;
  let certificate: Certificate;
  beforeAll(async () => {
    certificate = newCertificate(defer);
    server = await startRabbitmq(defer, { certificate });
  }, 120_000);
  afterAll(cleanUp);

  testRabbitmq(() => server);
  testRabbitmqSites(() => server);
  testMailRules(
    () => server.url,
    pikaAt(() => server.url),
  );
  testMeddling({ url: () => server.url });
  testSharing({ url: () => server.url });
  describe('a list of hosts', () =>
    testHostLists(() => ({
      ...server,
      plain: (hosts) => `amqp://guest:guest@${hosts}/%2F`,
      secure: (hosts) => `amqps://${hosts}?ca=${certificate.ca}&cert=${certificate.cert}&key=${certificate.key}`,
    })));
  describe('deferred submits', () => testDeferred(() => server));

  test('TLS works with a private authority and a client certificate, and a lack of either is explained', async () => {
    const { ca, cert, key } = certificate;
    const secure = `amqps://localhost:${server.tlsPort}`;
    await (await openLink(`${secure}?ca=${ca}&cert=${cert}&key=${key}`)).carries();
    expect(await refusalOf(`${secure}?cert=${cert}&key=${key}`)).toMatch(/\?ca=PATH/);
    expect(await refusalOf(`${secure}?ca=${ca}`)).toMatch(/\?cert=PATH/);
    expect(await refusalOf(`${secure}?ca=${ca}&cert=${cert}&key=${cert}`)).toMatch(/key=PATH/);
    expect(await refusalOf(`amqps://127.0.0.1:${server.port}`)).toMatch(/does not speak TLS/);
  });

  test('a wrong password, virtual host or permission stops the start, and no password is printed', async () => {
    const at = (login, vhost = '') => `amqp://${login}@127.0.0.1:${server.port}/${vhost}`;
    const { code, stderr } = await raincheck(['work', TASKS, '--broker', at('guest:s3cret')]);
    expect({ code, stderr }).toEqual({ code: 1, stderr: expect.stringMatching(/Check the user and password/) });

    await server.evaluate(`
      ok = rabbit_auth_backend_internal:add_user(<<"ann">>, <<${[...Buffer.from('s3cret/é@')]}>>, <<"test">>),
      ok = rabbit_auth_backend_internal:set_permissions(
        <<"ann">>, <<"/">>, <<"^mine[.]">>, <<"^mine[.]|^amq[.]default$">>, <<"^mine[.]">>, <<"test">>)`);
    const ann = `ann:${encodeURIComponent('s3cret/é@')}`;
    const refusals = [await refusalOf(at(ann, 'nowhere')), await refusalOf(at(ann), 'theirs')];
    expect(refusals).toEqual([expect.stringMatching(/virtual host/), expect.stringMatching(/Let the user configure/)]);
    expect([stderr, ...refusals].join()).not.toContain('s3cret');

    const { publish, subscribe, deliveries } = await driver(at(ann, '%2F'), 'mine');
    await subscribe();
    await publish([notice(), { to: { kind: 'dead' }, body: '{}' }]);
    await expect.poll(() => deliveries).toHaveLength(1);
  });

  test('a queue that was declared in another way stops the start', async () => {
    await (await outsider(server.url)).channel.assertQueue('taken.submit');
    expect(await refusalOf(server.url, 'taken')).toMatch(/taken\.submit.*delete it or choose another --namespace/);
  });

  test('a message that a full queue refuses fails its publish, and nothing else', async () => {
    const { publish, losses } = await driver(server.url);
    const { channel } = await outsider(server.url);
    const full = { exclusive: true, maxLength: 0, arguments: { 'x-overflow': 'reject-publish' } };
    const { queue } = await channel.assertQueue('', full);
    await expect(publish([{ to: { kind: 'reply', address: { name: queue } }, body: '{}' }])).rejects.toThrow(/refused/);
    await publish([notice()]);
    expect(losses).toEqual([]);
  });

  test('during an alarm a publish fails and says why, while consumers go on', async () => {
    const { publish, subscribe, deliveries, losses } = await driver(server.url);
    await publish([notice(), notice(), notice()]);
    await subscribe(1);
    await server.evaluate('vm_memory_monitor:set_vm_memory_high_watermark(0)');
    try {
      const skip = hurry();
      const unconfirmed = expect(publish([notice(), notice()])).rejects.toThrow(/while it is low on memory/);
      await expect.poll(() => publish([]).catch(({ message }) => message)).toMatch(/while it is low on memory/);
      await skip(BROKER_TIMEOUT_MS);
      await unconfirmed;
      deliveries[0].ack();
      await expect.poll(() => deliveries).toHaveLength(2);
    } finally {
      await server.evaluate('vm_memory_monitor:set_vm_memory_high_watermark(0.4)');
    }
    await expect.poll(() => publish([notice()])).toBeUndefined();
    expect(losses).toEqual([]);
  });

  test('a frozen broker loses every connection, and nothing waits on it for ever', async () => {
    const skip = hurry();
    const [idle, busy, leaving] = [await driver(server.url), await driver(server.url), await driver(server.url)];
    await idle.subscribe();
    server.freeze();
    onTestFinished(server.thaw);
    await Promise.all([
      leaving.close(),
      expect(busy.publish([notice()])).rejects.toThrow(/Heartbeat timeout|no answer/),
      expect(driver(server.url)).rejects.toThrow(/no answer/),
      skip(2 * BROKER_TIMEOUT_MS),
    ]);
    await expect.poll(() => [idle, busy, leaving].map(({ losses }) => losses.length)).toEqual([1, 1, 0]);
  });

  test('a queue that is deleted is declared again', async () => {
    const { namespace, carries } = await openLink(server.url);
    await (await outsider(server.url)).channel.deleteQueue(`${namespace}.work.a`);
    await carries();
  });
});

test('without its client library, the start says how to install it', async () => {
  const folder = tempFolder();
  for (const name of ['dist', 'package.json']) cpSync(join(ROOT, name), join(folder, name), { recursive: true });
  mkdirSync(join(folder, 'node_modules'));
  for (const name of readdirSync(join(ROOT, 'node_modules')).filter((each) => each !== 'amqplib')) {
    symlinkSync(join(ROOT, 'node_modules', name), join(folder, 'node_modules', name));
  }
  const cli = join(folder, 'dist/cli/main.js');
  const { code, stderr } = await raincheck(['work', TASKS, '--broker', 'amqp://127.0.0.1:1'], { cli });
  expect({ code, stderr }).toEqual({ code: 1, stderr: expect.stringMatching(/Run: npm install "amqplib@\^2/) });
});
