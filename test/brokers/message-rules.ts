/** The rules for submits, outcomes and the dead queue. They are above the broker seam, so one broker tests them. */
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { bodies, type ExternalClient, json } from './messages-suite.js';
import { brokerSite, range } from './site.js';

export function testMessageRules(url: () => string, client: ExternalClient) {
  test('what cannot be read or is refused goes to the dead queue with its reason, and blocks nothing', async () => {
    const site = await brokerSite(url());
    const api = await site.serve('--broker-wait', '0');
    const refused = [
      ['not JSON', /not valid JSON/],
      ['', /not valid JSON/],
      ['[]', /names no task/],
      ['{"task":"plian"}', /Did you mean "plain"/],
      ['{"task":"raincheck.reply"}', /does not exist/],
      ['{"task":"typed","input":{"n":"one"}}', /input\.n/],
      [`{"task":"typed","input":{"n":[${Array(50_000).fill('{}')}]}}`, /input\.n/],
      ['{"task":"plain","prioritty":1}', /Did you mean "priority"/],
    ];
    const binary = Buffer.from([0xff, 0, 1]);
    const good = json({ task: 'serial', input: { key: 'k' } });
    await client.send(site.namespace, [...refused.map(([body]) => ({ body })), { body: binary }, good]);

    expect((await api.get('/v1/streams/serial/k', { prefer: 'wait=40' })).body.outcomes).toHaveLength(1);
    const dead = await client.read(`${site.namespace}.dead`);
    await expect.poll(() => dead).toHaveLength(refused.length + 1);
    for (const [body, reason] of refused)
      expect(bodies(dead).find((each) => each.body === body).error.message).toMatch(reason);
    expect(bodies(dead).find(({ base64 }) => base64).base64).toBe(binary.toString('base64'));
  });

  test('submits that an old gateway does not know block nothing, outlive its crash, and run once and in order', async () => {
    const site = await brokerSite(url());
    const old = await site.serve();
    const replyTo = `replies-${site.namespace}`;
    const replies = await client.read(replyTo);
    const novel = (n) => json({ task: 'novel', input: { key: 'k', n } });
    // More than a gateway's window.
    const early = range(260).map(novel);
    await client.send(site.namespace, [...early, json({ task: 'serial', input: { key: 'other' } })]);
    expect((await old.get('/v1/streams/serial/other', { prefer: 'wait=40' })).body.outcomes).toHaveLength(1);
    await expect.poll(() => site.deferred(old)).toBe(260);

    await old.stop('SIGKILL');
    await client.send(site.namespace, [{ ...novel(260), replyTo }]);
    const api = await (await site.upgraded()).serve();
    await expect.poll(() => bodies(replies), { timeout: 90_000 }).toMatchObject([{ position: 261 }]);
    const outcomes = async () => (await api.get('/v1/streams/abreast/k?limit=1000')).body.outcomes;
    await expect.poll(async () => (await outcomes()).map(({ result }) => result.n)).toEqual(range(261));
    await expect.poll(() => site.deferred(api)).toBe(0);
    expect((await api.get('/v1/operations?task=novel&limit=1000')).body.operations).toHaveLength(261);
  }, 150_000);

  test("every outcome is published, and a stream's in order", async () => {
    const site = await brokerSite(url());
    const api = await site.serve('--publish-outcomes');
    const outcomes = await client.read(`${site.namespace}.outcomes`);
    const gate = join(site.folder, 'gate');
    const ids = [];
    for (const n of range(6))
      ids.push(await api.submit('abreast', { key: 'k', n, gate: n === 0 && gate, refuse: n === 3 }));
    for (const id of ids.slice(1)) await api.ended(id);
    const canceled = await api.submit('plain', {}, { 'raincheck-delay': '1h' });
    await api.post(`/v1/operations/${canceled}/cancel`);
    await expect.poll(() => bodies(outcomes)).toMatchObject([{ id: canceled, status: 'canceled' }]);

    writeFileSync(gate, '');
    await expect.poll(() => outcomes).toHaveLength(7);
    const expected = ids.map((id, n) => ({
      id,
      stream: 'abreast',
      key: 'k',
      position: n + 1,
      status: n === 3 ? 'failed' : 'succeeded',
    }));
    expect(bodies(outcomes).slice(1)).toMatchObject(expected);
  });
}
