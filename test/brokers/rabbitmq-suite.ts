/** What is particular to RabbitMQ, and has to hold on each of its versions. */
import amqp from 'amqplib';
import { expect, onTestFinished, test } from 'vitest';
import { describeBroker } from '../../src/broker/conformance.js';
import { connect } from '../../src/broker/rabbitmq/index.js';
import type { RabbitmqServer } from '../services/rabbitmq.js';
import { driverOpener, notice } from './driver.js';
import { testMessages } from './messages-suite.js';
import { pikaAt } from './rabbitmq-pika.js';
import { brokerSite, range } from './site.js';

/** A channel with no Raincheck code behind it. */
export async function openChannel(url: string) {
  const model = await amqp.connect(url, { noDelay: true });
  onTestFinished(() => model.close());
  const channel = await model.createConfirmChannel();
  return { channel, ready: async (queue: string) => (await channel.checkQueue(queue)).messageCount };
}

export const openDriver = driverOpener(connect, ['a', 'b']);

export function testRabbitmq(server: RabbitmqServer) {
  const url = () => server.url;
  const pika = pikaAt(url);
  describeBroker('conformance', { url, sharesWork: true, keeps: true });
  testMessages(url, pika);

  test('prefetch grows and shrinks with the window, and a full worker takes one notice of an idle task', async () => {
    const { publish, take, namespace, losses } = await openDriver(url());
    const { ready } = await openChannel(url());
    await publish(range(100).map(() => notice()));
    const { subscription, deliveries } = await take(['a', 'b'], 8);
    await expect.poll(() => deliveries).toHaveLength(8);

    subscription.setWindow(2);
    // Queues are resized in turn, and the idle one is the last.
    const prefetches = `[Count || Consumer <- rabbit_amqqueue:consumers_all(<<"/">>), {prefetch_count, Count} <- Consumer,
      {queue_name, {_, _, _, <<"${namespace}.work.b">>}} <- Consumer]`;
    await expect.poll(() => server.evaluate(`lists:sum(${prefetches})`)).toBe('1');
    await publish(range(5).map(() => notice('b')));
    await expect.poll(() => deliveries).toHaveLength(9);
    for (const { ack } of deliveries.slice(0, 7)) ack();
    await publish([notice()]);
    expect([await ready(`${namespace}.work.a`), await ready(`${namespace}.work.b`)]).toEqual([93, 4]);

    subscription.setWindow(200);
    await expect.poll(() => deliveries).toHaveLength(106);
    expect(losses).toEqual([]);
  });

  test('a submit outlasts more than 20 deliveries, and one that expires is kept in the dead queue', async () => {
    const { namespace } = await openDriver(url());
    const { ready } = await openChannel(url());
    await pika.send(namespace, [{ body: 'late', expiration: '1' }]);
    const dead = await pika.read(`${namespace}.dead`);
    await expect.poll(() => dead).toMatchObject([{ body: 'late' }]);

    await pika.send(namespace, [{ body: 'kept', messageId: 'm' }]);
    for (const _ of range(23)) {
      const { take, close } = await openDriver(url(), namespace);
      const { deliveries } = await take('submit', 1);
      await expect.poll(() => deliveries).toMatchObject([{ id: 'm' }]);
      await close();
    }
    await expect.poll(() => ready(`${namespace}.submit`)).toBe(1);
  });

  test('a direct reply arrives, and a malformed address for one blocks nothing', async () => {
    const site = await brokerSite(url());
    const api = await site.serve();
    const { channel, ready } = await openChannel(url());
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
    const publisher = await openDriver(url());
    const consumer = await openDriver(url(), publisher.namespace);
    await consumer.take(['a', 'b'], 10);
    await (await openChannel(url())).channel.deleteQueue(`${publisher.namespace}.work.b`);
    await expect.poll(() => consumer.losses).toEqual([expect.stringMatching(/work\.b was deleted/)]);
    await expect(publisher.publish([notice('a'), notice('b')])).rejects.toThrow('no queue is bound for b');
    expect(publisher.losses).toHaveLength(1);
  });
}
