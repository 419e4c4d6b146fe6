/** What is particular to RabbitMQ, and has to hold on each of its versions. */
import { randomBytes } from 'node:crypto';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import amqp from 'amqplib';
import Database from 'better-sqlite3';
import { expect, onTestFinished, test } from 'vitest';
import { describeBroker } from '../../src/broker/conformance.js';
import { connect } from '../../src/broker/rabbitmq/index.js';
import { ROOT, untilTestEnds } from '../rig/process.js';
import { startProgram } from '../services/program.js';
import type { RabbitmqServer } from '../services/rabbitmq.js';
import { testMail } from './mail-suite.js';
import { PYTHON, pikaAt } from './rabbitmq-pika.js';
import { brokerSite, range } from './site.js';

export const notice = (task = 'a') => ({ to: { kind: 'work', task }, body: '{}' });

/** A channel with no Raincheck code behind it. */
export async function outsider(url: string) {
  const model = await amqp.connect(url, { noDelay: true });
  onTestFinished(() => model.close());
  const channel = await model.createConfirmChannel();
  return { channel, ready: async (queue: string) => (await channel.checkQueue(queue)).messageCount };
}

/** One connection of the driver, which knows the tasks `a` and `b`. */
export async function driver(url: string, namespace = `test-${randomBytes(6).toString('hex')}`) {
  const losses: string[] = [];
  const onLost = ({ message }) => losses.push(message);
  const connection = await connect({ url, namespace, tasks: ['a', 'b'], gateway: true, onLost });
  onTestFinished(() => connection.close());
  const deliveries = [];
  const subscribe = (window = 10, source = { kind: 'work', tasks: ['a', 'b'] }) =>
    connection.subscribe({ source, window, receive: (delivery) => deliveries.push(delivery) });
  return { ...connection, subscribe, namespace, losses, deliveries };
}

/** Until it is released, the site can store nothing. */
function lockStore(site) {
  const database = new Database(site.store.replace('sqlite:', '')).exec('BEGIN IMMEDIATE');
  onTestFinished(() => void database.close());
  return () => database.close();
}

export function testRabbitmq(server: () => RabbitmqServer) {
  const url = () => server().url;
  const pika = pikaAt(url);
  describeBroker('conformance', { url, sharesWork: true, keeps: true });
  testMail(url, pika);

  test('prefetch grows and shrinks with the window, and a full worker takes one notice of an idle task', async () => {
    const { publish, subscribe, deliveries, namespace, losses } = await driver(url());
    const { ready } = await outsider(url());
    await publish(range(100).map(() => notice()));
    const subscription = await subscribe(8);
    await expect.poll(() => deliveries).toHaveLength(8);

    subscription.setWindow(2);
    // Shares are fitted in turn, and the idle queue's is the last.
    await expect.poll(() => server().control('list_consumers', 'queue_name', 'prefetch_count')).toMatch(/\.b\t1$/m);
    await publish(range(5).map(() => notice('b')));
    await expect.poll(() => deliveries).toHaveLength(9);
    for (const { ack } of deliveries.slice(0, 7)) ack();
    await publish([notice()]);
    expect([await ready(`${namespace}.work.a`), await ready(`${namespace}.work.b`)]).toEqual([93, 4]);

    subscription.setWindow(200);
    await expect.poll(() => deliveries).toHaveLength(106);
    expect(losses).toEqual([]);
  });

  test('a submit outlasts more than 20 deliveries, and one that expires is kept among the dead', async () => {
    const { namespace } = await driver(url());
    const { ready } = await outsider(url());
    await pika.send(namespace, [{ body: 'late', expiration: '1' }]);
    const dead = await pika.read(`${namespace}.dead`);
    await expect.poll(() => dead).toMatchObject([{ body: 'late' }]);

    await pika.send(namespace, [{ body: 'kept', messageId: 'm' }]);
    for (const _ of range(23)) {
      const { subscribe, deliveries, close } = await driver(url(), namespace);
      await subscribe(1, { kind: 'submit' });
      await expect.poll(() => deliveries).toMatchObject([{ id: 'm' }]);
      await close();
    }
    await expect.poll(() => ready(`${namespace}.submit`)).toBe(1);
  });

  test('a message id makes repeats one operation, and labels that are not text do no harm', async () => {
    const site = await brokerSite(url());
    const api = await site.serve();
    const body = JSON.stringify({ task: 'serial', input: { key: 'k' } });
    const replyTo = `replies-${site.namespace}`;
    const replies = await pika.read(replyTo);
    const binary = (byte) => Buffer.alloc(200, byte);
    await pika.send(site.namespace, [
      { body, messageId: 'm', replyTo: 'nobody-is-here' },
      { body, messageId: 'm' },
      { body, messageId: binary(0xfe), replyTo: binary(0xfe) },
      { body, messageId: binary(0xff), replyTo, correlationId: binary(0xff) },
    ]);
    await expect.poll(() => replies).toHaveLength(1);
    expect(JSON.parse(replies[0].body)).toMatchObject({ status: 'succeeded', position: 3 });
    expect(api.output.stdout + api.output.stderr).not.toMatch(/Cannot use/);
  });

  test('a refusal goes to the reply address, and outcomes are routed by task and status', async () => {
    const site = await brokerSite(url());
    const api = await site.serve('--publish-outcomes', '--broker-wait', '0');
    const { channel } = await outsider(url());
    const { queue } = await channel.assertQueue('', { exclusive: true });
    await channel.bindQueue(queue, `${site.namespace}.outcomes`, '#.failed');
    const heard = [];
    await channel.consume(queue, ({ fields, properties, content }) =>
      heard.push([fields.routingKey, properties.correlationId, JSON.parse(content).error?.code]),
    );
    await pika.send(site.namespace, [{ body: '{"task":"none"}', replyTo: queue, correlationId: 'c' }]);
    await expect.poll(() => heard).toEqual([[queue, 'c', 'unknown_task']]);
    await api.run('plain', {});
    await api.run('once', { refuse: true });
    await expect.poll(() => heard.slice(1)).toEqual([['once.failed', undefined, 'refused']]);
  });

  test('a direct reply arrives, and a malformed address for one blocks nothing', async () => {
    const site = await brokerSite(url());
    const api = await site.serve();
    const { channel, ready } = await outsider(url());
    const direct = 'amq.rabbitmq.reply-to';
    const heard = [];
    await channel.consume(direct, ({ content }) => heard.push(JSON.parse(content)), { noAck: true });
    const send = (body, replyTo) => channel.sendToQueue(`${site.namespace}.submit`, Buffer.from(body), { replyTo });
    for (const replyTo of [`${direct}.junk`, `${direct}.AAAA.BBBB`]) send('not JSON', replyTo);
    send('{"task":"plain","input":{"n":1}}', direct);
    await expect.poll(() => heard).toMatchObject([{ result: { n: 1 } }]);
    await expect.poll(() => ready(`${site.namespace}.dead`)).toBe(2);
    expect(api.output.stdout + api.output.stderr).not.toMatch(/Cannot use/);
  });

  test('a deleted queue loses the connection of its consumer, and of a publisher', async () => {
    const publisher = await driver(url());
    const consumer = await driver(url(), publisher.namespace);
    await consumer.subscribe();
    await (await outsider(url())).channel.deleteQueue(`${publisher.namespace}.work.b`);
    await expect.poll(() => consumer.losses).toEqual([expect.stringMatching(/work\.b was deleted/)]);
    await expect(publisher.publish([notice('a'), notice('b')])).rejects.toThrow('no queue is bound for b');
    expect(publisher.losses).toHaveLength(1);
  });

  test('a notice is acknowledged only once the outcome is stored', async () => {
    const site = await brokerSite(url());
    const api = await site.gateway();
    const { ready } = await outsider(url());
    const queue = `${site.namespace}.work.plain`;
    const first = await site.work();
    await api.run('plain', {});
    await first.stop();
    expect(await ready(queue)).toBe(0);

    const second = await site.work();
    const gate = join(site.folder, 'gate');
    const id = await api.submit('plain', { gate });
    await expect.poll(() => site.journal([id])).toHaveLength(1);
    lockStore(site);
    writeFileSync(gate, '');
    await expect.poll(() => site.journal([id])).toHaveLength(2);
    const counts = await server().control('list_channels', 'messages_unacknowledged');
    expect(counts).toMatch(/^1$/m);
    await second.stop('SIGKILL');
    await expect.poll(() => ready(queue)).toBe(1);
  });

  test('a submit is acknowledged only once it is stored', async () => {
    const site = await brokerSite(url());
    const first = await site.gateway();
    const { ready } = await outsider(url());
    const release = lockStore(site);
    await pika.send(site.namespace, [{ body: '{"task":"serial","input":{"key":"k"}}' }]);
    await expect.poll(() => ready(`${site.namespace}.submit`)).toBe(0);
    await first.stop('SIGKILL');
    release();
    const api = await site.serve();
    expect((await api.get('/v1/streams/serial/k', { prefer: 'wait=40' })).body.outcomes).toHaveLength(1);
  });

  test('a handler that outlasts consumer_timeout runs once', async () => {
    // Each channel reads these as it opens.
    const setTimeouts = (timeoutMs, tickMs) =>
      server().control(
        'eval',
        `application:set_env([{rabbit, [{consumer_timeout, ${timeoutMs}}, {channel_tick_interval, ${tickMs}}]}]).`,
      );
    await setTimeouts(500, 100);
    onTestFinished(async () => void (await setTimeouts(1_800_000, 60_000)));
    const site = await brokerSite(url());
    const api = await site.serve();
    const gate = join(site.folder, 'gate');
    const id = await api.submit('plain', { gate });
    await api.printed(/acknowledgement on channel \d+ timed out[\s\S]*RabbitMQ is back/);
    expect((await api.run('plain', { n: 1 })).body).toEqual({ n: 1 });
    writeFileSync(gate, '');
    expect(await api.ended(id)).toMatchObject({ status: 'succeeded', attempt: 1 });
    expect(site.journal([id])).toEqual([`start ${id}`, `end ${id}`]);
  });

  test("the manual's Python example submits, and prints the outcome", async () => {
    const site = await brokerSite(url(), { env: { RAINCHECK_NAMESPACE: 'raincheck' } });
    await site.serve();
    const [, example] = /```python\n(.*?)```/s.exec(readFileSync(join(ROOT, 'docs/rabbitmq.md'), 'utf8'));
    const script = example.replace('"report"', '"plain"');
    const python = startProgram(PYTHON, ['-c', script], untilTestEnds, { env: { RAINCHECK_BROKER: url() } });
    const { stdout, stderr } = await python.closed;
    expect(stderr).toBe('');
    expect(JSON.parse(stdout)).toMatchObject({ status: 'succeeded', result: { site: 'example.org' } });
  });
}
