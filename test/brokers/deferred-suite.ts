/** The rules for deferred submits. They are implemented above the broker seam, so one broker tests them. */
import { describe, expect, test } from 'vitest';
import { startService } from '../languages/service.js';
import { untilTestEnds } from '../rig/process.js';
import { findPostgres, startPostgres } from '../services/postgres.js';
import type { RabbitmqServer } from '../services/rabbitmq.js';
import { findRedis, startRedis } from '../services/redis.js';
import { bodies, json } from './messages-suite.js';
import { pikaAt } from './rabbitmq-pika.js';
import { openChannel, openDriver } from './rabbitmq-suite.js';
import { brokerSite, range } from './site.js';

const STORES = [
  ['SQLite', true, async () => undefined],
  ['Postgres', findPostgres(), async () => (await startPostgres(untilTestEnds)).url],
  ['Redis', findRedis(), async () => (await startRedis(untilTestEnds)).url],
] as const;

/** The `n` of each outcome of a key of the stream `serial`. */
async function numbersOf(api, key: string) {
  return (await api.get(`/v1/streams/serial/${key}`)).body.outcomes.map(({ result }) => result.n);
}

export function testDeferred(server: RabbitmqServer) {
  const url = () => server.url;
  const pika = pikaAt(url);

  describe.for(STORES)('on %s', ([, installed, startStore]) => {
    test.skipIf(!installed)(
      'submits wait for room in the order of their streams and senders, through a restart',
      async () => {
        const site = await brokerSite(url(), { store: await startStore(), env: { RAINCHECK_GAP_TIMEOUT: '0' } });
        const first = await site.serve();
        await first.post('/v1/tasks/narrow/pause');
        const step = (task, key, n, more = {}) =>
          json({ task, input: { key, n }, ...more }, { messageId: `${key}${n}` });
        await pika.send(site.namespace, [
          step('narrow', 'a', 1),
          step('narrow', 'a', 2),
          step('serial', 'a', 3),
          step('narrow', 'b', 1, { sender: 's', sequence: 1 }),
          step('serial', 'c', 1, { sender: 's', sequence: 2 }),
          step('serial', 'free', 1),
        ]);
        await expect.poll(() => numbersOf(first, 'free')).toEqual([1]);
        await expect.poll(() => site.deferred(first)).toBe(4);
        expect((await first.stop()).code).toBe(0);

        const api = await site.serve();
        // The first is a redelivery.
        await pika.send(site.namespace, [step('narrow', 'a', 2), step('serial', 'a', 4), step('serial', 'c', 2)]);
        await expect.poll(() => site.deferred(api)).toBe(6);
        expect(await numbersOf(api, 'c')).toEqual([]);
        await api.post('/v1/tasks/narrow/resume');
        await expect
          .poll(() => Promise.all(['a', 'b', 'c'].map((key) => numbersOf(api, key))))
          .toEqual([[1, 2, 3, 4], [1], [1, 2]]);
      },
    );
  });

  test('when its time is up a submit is refused, and those behind it go on', async () => {
    const site = await brokerSite(url(), { env: { RAINCHECK_GAP_TIMEOUT: '0' } });
    const api = await site.serve('--broker-wait', '500ms');
    const replyTo = `replies-${site.namespace}`;
    const [replies, dead] = await Promise.all([pika.read(replyTo), pika.read(`${site.namespace}.dead`)]);
    await api.submit('narrow', { key: 'full' }, { 'raincheck-delay': '1h' });
    const messages = [
      json({ task: 'plian', sender: 's', sequence: 1 }, { replyTo, correlationId: '1' }),
      json({ task: 'narrow', input: { key: 'k' } }, { replyTo, correlationId: '2' }),
      json({ task: 'plain', sender: 's', sequence: 2 }, { replyTo, correlationId: '3' }),
    ];
    await pika.send(site.namespace, messages);

    await expect.poll(() => [replies.length, dead.length]).toEqual([3, 2]);
    expect(bodies(replies.toSorted((a, b) => a.correlationId - b.correlationId))).toMatchObject([
      { status: 'refused', error: { code: 'unknown_task', message: expect.stringMatching(/"plain".*waited 500ms/) } },
      { status: 'refused', error: { code: 'queue_full', message: expect.stringContaining('--broker-wait') } },
      { status: 'succeeded' },
    ]);
    expect(new Set(bodies(dead).map(({ body }) => body))).toEqual(new Set([messages[0].body, messages[1].body]));
    await expect.poll(() => site.deferred(api)).toBe(0);
  });

  test("a sender that waits behind its own mistake keeps nobody else from a task's room", async () => {
    const site = await brokerSite(url());
    const api = await site.serve();
    await pika.send(site.namespace, [
      json({ task: 'plian', sender: 's', sequence: 1 }),
      json({ task: 'narrow', input: { key: 'behind' }, sender: 's', sequence: 2 }),
      ...range(3).map((n) => json({ task: 'narrow', input: { key: `k${n}`, n } })),
    ]);
    await expect.poll(() => Promise.all(range(3).map((n) => numbersOf(api, `k${n}`)))).toEqual([[0], [1], [2]]);

    const dead = await pika.read(`${site.namespace}.dead`);
    const [{ id }] = (await api.get('/v1/operations?task=raincheck.deferred:plian')).body.operations;
    await api.post(`/v1/operations/${id}/cancel`);
    await expect.poll(() => bodies(dead)).toMatchObject([{ error: { code: 'canceled' } }]);
  });

  test('a new worker accepts what an old gateway deferred, with the callback and the outcome that it was due', async () => {
    const hook = await startService();
    const site = await brokerSite(url(), { env: { RAINCHECK_WEBHOOK_SECRET: 'c2VjcmV0' } });
    const old = await site.gateway('--publish-outcomes', '--callback-allow', '127.0.0.1');
    const callback = hook.url;
    await pika.send(site.namespace, [json({ task: 'novel', input: { key: 'k' }, tenant: 'acme', callback })]);
    await expect.poll(() => site.deferred(old)).toBe(1);

    await (await site.upgraded()).work();
    const outcomes = await pika.read(`${site.namespace}.outcomes`);
    await expect.poll(() => bodies(outcomes)).toMatchObject([{ task: 'novel', tenant: 'acme', status: 'succeeded' }]);
    await expect.poll(() => hook.seen).not.toEqual([]);
  });

  test('more refusals than a window, which the dead queue will not take, block nothing and are kept', async () => {
    const site = await brokerSite(url());
    const full = '[{<<"max-length">>, 1}, {<<"overflow">>, <<"reject-publish">>}]';
    await server.evaluate(
      `ok = rabbit_policy:set(<<"/">>, <<"full">>, <<"^${site.namespace}.dead$">>, ${full}, 0, <<"queues">>, <<"test">>)`,
    );
    const api = await site.serve();
    const junk = range(300).map((n) => ({ body: `junk ${n}` }));
    const { ready } = await openChannel(url());
    // A quorum queue takes all that is in flight when it fills, and refuses only what is published after that.
    await pika.send(site.namespace, junk.slice(0, 2));
    await expect.poll(() => ready(`${site.namespace}.dead`)).toBeGreaterThan(0);
    await pika.send(site.namespace, [...junk.slice(2), json({ task: 'serial', input: { key: 'k', n: 1 } })]);
    await api.printed(/did not take a refusal for the dead queue/);
    await expect.poll(() => numbersOf(api, 'k')).toEqual([1]);

    const kept = async () => (await api.get('/v1/operations?task=raincheck.refusal&status=queued&limit=1000')).body;
    await expect.poll(async () => (await kept()).operations.length + (await ready(`${site.namespace}.dead`))).toBe(300);
  });

  test('an at-most-once submit with no id is refused if it may have been accepted before', async () => {
    const site = await brokerSite(url());
    const lost = await openDriver(url(), site.namespace);
    const { deliveries } = await lost.take('submit', 10);
    const unnamed = json({ task: 'once', input: { n: 1 } });
    await pika.send(site.namespace, [unnamed, { ...unnamed, messageId: 'm' }, json({ task: 'plain' })]);
    await expect.poll(() => deliveries).toHaveLength(3);
    await lost.close();

    const api = await site.serve();
    await pika.send(site.namespace, [unnamed]);
    const dead = await pika.read(`${site.namespace}.dead`);
    await expect.poll(() => bodies(dead)).toMatchObject([{ error: { code: 'conflict' }, body: unnamed.body }]);
    const count = async (task) => (await api.get(`/v1/operations?task=${task}`)).body.operations.length;
    await expect.poll(() => Promise.all(['once', 'plain'].map(count))).toEqual([2, 1]);
  });
}
