/** What is particular to Kafka: partitions, offsets, groups and topics. */
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Admin, Producer } from '@platformatic/kafka';
import { expect, onTestFinished, test, vi } from 'vitest';
import { BROKER_TIMEOUT_MS } from '../../src/broker/broker.js';
import { connect } from '../../src/broker/kafka/index.js';
import { codeIn } from '../rig/docs.js';
import { untilTestEnds } from '../rig/process.js';
import type { KafkaServer } from '../services/kafka.js';
import { freePorts, startProgram } from '../services/program.js';
import { driverOpener } from './driver.js';
import { type Kcat, libraryClient } from './kafka-kcat.js';
import { openLink } from './link.js';
import { brokerSite, range } from './site.js';
import { useSkippableTimers } from './skippable-timers.js';

export function testTopics(server: KafkaServer, kcat: Kcat) {
  const client = (Kind, options?) => libraryClient(Kind, server.port, options);
  const committed = async (groups: Admin, groupId: string, topic: string) => {
    const [{ topics }] = await groups.listConsumerGroupOffsets({ groups: [groupId] });
    return topics.find(({ name }) => name === topic)?.partitions[0].committedOffset;
  };

  /** A bare connection, which takes submits and acknowledges none unless told to. */
  async function open(namespace?: string) {
    const driver = await driverOpener(connect, ['a.b', 'a_b'])(`${server.url}?partitions=3`, namespace);
    const { deliveries, heard } = await driver.take('submit', 100);
    const hears = (texts: string[]) => expect.poll(heard).toEqual(texts);
    return { ...driver, topic: `${driver.namespace}.submit`, deliveries, hears };
  }

  test('one node of a URL that lists three is not given topics with one replica, unless it is told to', async () => {
    const url = `${server.url},${(await freePorts(2)).map((port) => `127.0.0.1:${port}`)}?partitions=1`;
    const { lines, namespace } = await openLink(url);
    expect(lines.error).toEqual([expect.stringMatching(/too few of its brokers are up.*\?replicas=1/)]);
    expect(await kcat.partitions(namespace)).toEqual([]);
    await (await openLink(`${url}&replicas=1`)).carries();
  });

  test('publishes from a machine whose clock is a day ahead', async () => {
    const { namespace, publish } = await open();
    const { now } = Date;
    const ahead = vi.spyOn(Date, 'now').mockImplementation(() => now() + 86_400_000);
    await publish([
      { to: { kind: 'work', task: 'a.b' }, body: 'work.a.b' },
      { to: { kind: 'outcomes', task: 'a.b', status: 'failed', key: 'k' }, body: 'outcomes' },
      { to: { kind: 'dead' }, body: 'dead' },
    ]).finally(() => ahead.mockRestore());
    for (const body of ['work.a.b', 'outcomes', 'dead'])
      expect(await kcat.records(`${namespace}.${body}`)).toMatchObject([{ body }]);
  });

  test("makes its topics, spreads notices round robin, and keeps a key's outcomes in one partition, in order", async () => {
    const { namespace, publish } = await open();
    const partitions = { 'work.a.b': 3, 'work.-a-_b': 3, submit: 1, outcomes: 3, dead: 1 };
    expect(await kcat.topics()).toMatchObject(
      Object.fromEntries(Object.entries(partitions).map(([name, count]) => [`${namespace}.${name}`, count])),
    );
    for (const n of range(9)) await publish([{ to: { kind: 'work', task: 'a_b' }, body: `${n}` }]);
    const notices = (await kcat.records(`${namespace}.work.-a-_b`)).toSorted((a, b) => a.body - b.body);
    expect(notices.map(({ partition }) => partition)).toEqual(range(9).map((n) => (notices[0].partition + n) % 3));

    // Together they are several times what one request can hold.
    const outcome = (n) => ({
      to: { kind: 'outcomes', task: 'a.b', status: 'failed', key: `k${n % 6}` },
      body: `${n}`.padEnd(100_000),
    });
    await Promise.all(range(36).map((n) => publish([outcome(n)])));
    const outcomes = await kcat.records(`${namespace}.outcomes`);
    for (const k of range(6)) {
      const ofKey = outcomes.filter(({ key }) => key === `k${k}`);
      expect(ofKey.map(({ body }) => Number(body))).toEqual(range(6).map((n) => 6 * n + k));
      expect(new Set(ofKey.map(({ partition, task, status }) => `${task} ${status} ${partition}`)).size).toBe(1);
    }
    expect(outcomes[0]).toMatchObject({ task: 'a.b', status: 'failed' });
  });

  test('a slow operation holds back only the commit, and a rebalance does not run it twice', async () => {
    const site = await brokerSite(`${server.url}?partitions=1`, { env: { RAINCHECK_LEASE: '1m' } });
    const [admin, group, topic] = [client(Admin), `${site.namespace}.workers`, `${site.namespace}.work.plain`];
    const api = await site.gateway();
    const first = await site.work();
    await api.run('plain');
    const gate = join(site.folder, 'gate');
    const slow = await api.submit('plain', { gate });
    await expect.poll(() => site.journal([slow])).toEqual([`start ${slow}`]);
    for (const n of range(5)) expect((await api.run('plain', { n })).body).toEqual({ n });
    const noticeOfSlow = (await kcat.records(topic)).findLast(({ body }) => body.includes(slow)).offset;
    await expect.poll(() => committed(admin, group, topic)).toBeGreaterThan(0n);
    expect(await committed(admin, group, topic)).toBeLessThanOrEqual(noticeOfSlow);

    // Frozen and put out of the group, the first worker keeps its lease, and the second reads the slow notice again.
    const [member] = (await admin.describeGroups({ groups: [group] })).get(group).members.keys();
    first.signal('SIGSTOP');
    await admin.removeMembersFromConsumerGroup({ groupId: group, members: [member] });
    await site.work();
    await expect.poll(() => committed(admin, group, topic)).toBeGreaterThan(noticeOfSlow + 5);
    first.signal('SIGCONT');
    await expect.poll(async () => (await admin.describeGroups({ groups: [group] })).get(group).members.size).toBe(2);
    writeFileSync(gate, '');
    expect(await api.ended(slow)).toMatchObject({ status: 'succeeded', attempt: 1 });
    expect(site.journal([slow])).toEqual([`start ${slow}`, `end ${slow}`]);
  });

  test('what is delivered again keeps its id, and a topic that is made again has new ids and skips nothing', async () => {
    const first = await open();
    const { namespace, topic } = first;
    await kcat.run(['-P', '-t', topic], 'a\nb\nc\n');
    await first.hears(['a', 'b', 'c']);
    for (const index of [0, 2]) first.deliveries[index].ack();
    await first.close();
    const second = await open(namespace);
    await second.hears(['b', 'c']);
    expect(second.deliveries.map(({ id }) => id)).toEqual(first.deliveries.slice(1).map(({ id }) => id));

    await client(Admin).deleteTopics({ topics: [topic] });
    await expect.poll(() => second.losses).toHaveLength(1);
    await kcat.run(['-P', '-t', topic], 'd\ne\nf\ng\n');
    // This commit is for the old topic, and Kafka files it under the new.
    for (const delivery of second.deliveries) delivery.ack();
    await second.close();
    expect(await committed(client(Admin), `${namespace}.gateways`, topic)).toBe(3n);
    const third = await open(namespace);
    await third.hears(['d', 'e', 'f', 'g']);
    expect(new Set([...first.deliveries, ...third.deliveries].map(({ id }) => id)).size).toBe(7);
  });

  test('reads any compression, and no aborted transaction', async () => {
    const { namespace, topic, close } = await open();
    await close();
    const codecs = ['gzip', 'snappy', 'lz4', 'zstd'].map((codec) => codec.padEnd(500));
    for (const codec of codecs) await kcat.run(['-P', '-t', topic, '-z', codec.trim()], `${codec}\n`);
    const producer = client(Producer, { idempotent: true, transactionalId: namespace });
    for (const ending of ['abort', 'commit', 'abort', 'commit']) {
      const transaction = await producer.beginTransaction();
      await transaction.send({ messages: [{ topic, value: Buffer.from(ending) }] });
      await transaction[ending]();
    }
    await (await open(namespace)).hears([...codecs, 'commit', 'commit']);
  });

  test('a reply that has nowhere to go is dropped, and a message that Kafka refuses fails alone', async () => {
    const { namespace, publish, losses } = await open();
    const reply = (name, body = '1') =>
      publish([{ to: { kind: 'reply', address: { name, correlationId: '\xff\0a' } }, body }]);
    const [replies, missing] = [`${namespace}-replies`, `${namespace}-missing`];
    await kcat.create(replies);
    await Promise.all([missing, 'not a topic', '..', '__consumer_offsets', replies].map((name) => reply(name)));
    expect(await kcat.topics()).not.toHaveProperty(missing);

    const huge = 'x'.repeat(2_000_000);
    const dead = (body) => publish([{ to: { kind: 'dead' }, body }]);
    const sends = await Promise.allSettled([
      reply(replies, huge),
      reply(replies, '2'),
      dead('1'),
      dead(huge),
      dead('2'),
    ]);
    expect(sends.map(({ reason }) => reason?.message.split(':')[0])).toEqual([
      'MESSAGE_TOO_LARGE',
      undefined,
      undefined,
      'MESSAGE_TOO_LARGE',
      undefined,
    ]);
    for (const topic of [replies, `${namespace}.dead`])
      expect(await kcat.records(topic)).toMatchObject([{ body: '1' }, { body: '2' }]);
    expect(losses).toEqual([]);
  });

  test('follows topics that gain partitions, or come back with fewer', async () => {
    const admin = client(Admin);
    const first = await open();
    const { namespace, topic } = first;
    const replies = `${namespace}-replies`;
    const reply = () => first.publish([{ to: { kind: 'reply', address: { name: replies } }, body: '1' }]);
    await admin.createTopics({ topics: [replies], partitions: 4 });
    await kcat.create(replies);
    await reply();
    await admin.deleteTopics({ topics: [replies] });
    await admin.createTopics({ topics: [replies], partitions: 1 });
    await expect.poll(async () => (await kcat.topics())[replies]).toBe(1);
    // A failure is retried, as a reply's operation would be.
    await expect.poll(() => reply().then(() => 'sent')).toBe('sent');
    expect(await kcat.records(replies)).toHaveLength(1);

    await admin.createPartitions({ topics: [{ name: topic, count: 2, assignments: null }] });
    await expect.poll(() => first.losses).toHaveLength(1);
    await first.close();
    await kcat.run(['-P', '-t', topic, '-p', '1'], 'a\n');
    await (await open(namespace)).hears(['a']);
  });

  test("the manual's kcat example works", async () => {
    const site = await brokerSite(server.url, { env: { RAINCHECK_NAMESPACE: 'raincheck' } });
    await Promise.all([site.serve(), kcat.create('my-replies')]);
    const script = codeIn('docs/brokers.md', 'sh').find((code) => code.startsWith('echo '));
    const env = { ...process.env, BASH_ENV: undefined, KAFKA: `127.0.0.1:${server.port}`, TASK: 'typed' };
    const { stdout } = await startProgram('bash', ['--norc', '-ec', script], untilTestEnds, { env }).closed;
    expect(stdout).toMatch(/^correlationId=order-7 \{.*"status":"succeeded".*"result":\{"n":1\}\}\n$/);
  });

  test('a frozen broker is given up, and neither a publish nor a close hangs', async () => {
    const skip = useSkippableTimers();
    const { publish, close, losses } = await open();
    await publish([{ to: { kind: 'dead' }, body: '1' }]);
    server.freeze();
    onTestFinished(server.thaw);
    const unconfirmed = expect(publish([{ to: { kind: 'dead' }, body: '2' }])).rejects.toThrow(/timed out/);
    await expect.poll(() => skip(BROKER_TIMEOUT_MS).then(() => losses)).toHaveLength(1);
    await unconfirmed;
    await close();
  });
}
