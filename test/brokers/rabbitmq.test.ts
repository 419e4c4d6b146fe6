import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { BROKER_TIMEOUT_MS } from '../../src/broker/broker.js';
import { SetupError } from '../../src/protocol/errors.js';
import { TASKS } from '../rig/deployment.js';
import { installWithout } from '../rig/install.js';
import { raincheck } from '../rig/process.js';
import { forSuite } from '../rig/suite.js';
import { findOpenssl, newCertificate } from '../services/certificate.js';
import { findRabbitmq, startRabbitmq } from '../services/rabbitmq.js';
import { testDeferred } from './deferred-suite.js';
import { notice } from './driver.js';
import { testHostLists } from './hosts-suite.js';
import { openLink } from './link.js';
import { testMessageRules } from './message-rules.js';
import { testRabbitmqDeployments } from './rabbitmq-deployment.js';
import { findPika, pikaAt } from './rabbitmq-pika.js';
import { openChannel, openDriver, testRabbitmq } from './rabbitmq-suite.js';
import { useSkippableTimers } from './skippable-timers.js';
import { testSharing, testUnreliableNotices } from './work-suite.js';

async function refusalOf(url: string, namespace?: string) {
  const error = await openDriver(url, namespace).catch((cause) => cause);
  expect(error).toBeInstanceOf(SetupError);
  return error.message;
}

describe.skipIf(!findRabbitmq() || !findPika() || !findOpenssl())('RabbitMQ 3', () => {
  const certificate = forSuite(newCertificate);
  const server = forSuite((defer) => startRabbitmq(defer, { certificate }), 120_000);
  const url = () => server.url;

  testRabbitmq(server);
  testRabbitmqDeployments(server);
  testMessageRules(url, pikaAt(url));
  testUnreliableNotices({ url });
  testSharing({ url });
  describe('a list of hosts', () =>
    testHostLists(() => ({
      ...server,
      plain: (hosts) => `amqp://guest:guest@${hosts}/%2F`,
      secure: (hosts) => `amqps://${hosts}?ca=${certificate.ca}&cert=${certificate.cert}&key=${certificate.key}`,
    })));
  describe('deferred submits', () => testDeferred(server));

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

    const { publish, take } = await openDriver(at(ann, '%2F'), 'mine');
    const { deliveries } = await take(['a', 'b'], 10);
    await publish([notice(), { to: { kind: 'dead' }, body: '{}' }]);
    await expect.poll(() => deliveries).toHaveLength(1);
  });

  test('a queue that was declared in another way stops the start', async () => {
    await (await openChannel(server.url)).channel.assertQueue('taken.submit');
    expect(await refusalOf(server.url, 'taken')).toMatch(/taken\.submit.*delete it or choose another --namespace/);
  });

  test('a message that a full queue refuses fails its publish, and nothing else', async () => {
    const { publish, losses } = await openDriver(server.url);
    const { channel } = await openChannel(server.url);
    const full = { exclusive: true, maxLength: 0, arguments: { 'x-overflow': 'reject-publish' } };
    const { queue } = await channel.assertQueue('', full);
    await expect(publish([{ to: { kind: 'reply', address: { name: queue } }, body: '{}' }])).rejects.toThrow(/refused/);
    await publish([notice()]);
    expect(losses).toEqual([]);
  });

  test('during an alarm a publish fails and says why, while consumers go on', async () => {
    const { publish, take, losses } = await openDriver(server.url);
    await publish([notice(), notice(), notice()]);
    const { deliveries } = await take(['a', 'b'], 1);
    await server.evaluate('vm_memory_monitor:set_vm_memory_high_watermark(0)');
    try {
      // The alarm takes a moment to reach the connections.
      const states = '[S || C <- rabbit_networking:connections(), {state, S} <- rabbit_reader:info(C, [state])]';
      await expect.poll(() => server.evaluate(`lists:usort(${states})`)).toBe('[blocking]');
      const skip = useSkippableTimers();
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
    const skip = useSkippableTimers();
    const [idle, busy, leaving] = [await openDriver(url()), await openDriver(url()), await openDriver(url())];
    await idle.take(['a', 'b'], 10);
    server.freeze();
    onTestFinished(server.thaw);
    await Promise.all([
      leaving.close(),
      expect(busy.publish([notice()])).rejects.toThrow(/Heartbeat timeout|no answer/),
      expect(openDriver(server.url)).rejects.toThrow(/no answer/),
      skip(2 * BROKER_TIMEOUT_MS),
    ]);
    await expect.poll(() => [idle, busy, leaving].map(({ losses }) => losses.length)).toEqual([1, 1, 0]);
  });

  test('a queue that is deleted is declared again', async () => {
    const { namespace, carries } = await openLink(server.url);
    await (await openChannel(server.url)).channel.deleteQueue(`${namespace}.work.a`);
    await carries();
  });
});

test('without its client library, the start says how to install it', async () => {
  const cli = join(installWithout('amqplib'), 'dist/cli/main.js');
  const { code, stderr } = await raincheck(['work', TASKS, '--broker', 'amqp://127.0.0.1:1'], { cli });
  expect({ code, stderr }).toEqual({ code: 1, stderr: expect.stringMatching(/Run: npm install "amqplib@\^2/) });
});
