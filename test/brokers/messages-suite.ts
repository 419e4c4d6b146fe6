/** What every broker that stores messages must do with submits, replies, outcomes and the dead queue. */
import { expect, onTestFinished, test } from 'vitest';
import { brokerSite } from './site.js';

/** A client with no Raincheck code in it. */
export interface ExternalClient {
  /** To `{namespace}.submit`, in order. */
  send(
    namespace: string,
    messages: { body: string | Buffer; replyTo?: string; correlationId?: string }[],
  ): Promise<void>;
  /**
   * Reads a queue or topic from its beginning until the test ends, into the list that it returns. A name that does not
   * begin with the namespace is a reply address, which it creates first.
   */
  read(name: string): Promise<{ body: string; correlationId?: string }[]>;
}

export const json = (value, properties = {}) => ({ body: JSON.stringify(value), ...properties });
export const bodies = (messages) => messages.map(({ body }) => JSON.parse(body));

/** Parses each line that a program prints into the list that it returns, until the test ends. */
export function followLines({ output }, parse = (line: string) => JSON.parse(line)) {
  const items = [];
  const timer = setInterval(() => items.push(...output.stdout.split('\n').slice(items.length, -1).map(parse)), 10);
  onTestFinished(() => clearInterval(timer));
  return items;
}

export function testMessages(url: () => string, client: ExternalClient) {
  test('an external client submits, repeats count once, and it reads the replies, outcomes and dead queue', async () => {
    const site = await brokerSite(url());
    const api = await site.serve('--publish-outcomes');
    const replyTo = `replies-${site.namespace}`;
    const replies = await client.read(replyTo);
    const input = { text: 'é\u{1f327}\0\ud800' };
    const submit = json(
      { task: 'plain', input, idempotencyKey: 'k', tenant: 'acme' },
      { replyTo, correlationId: 'c1' },
    );
    const failing = json({ task: 'plain', input: { refuse: true }, delay: null }, { replyTo, correlationId: 'c2' });
    const unreadable = [{ body: '' }, { body: Buffer.from([0xff, 0, 1]) }, { body: 'x'.repeat(150_000) }];
    await client.send(site.namespace, [...unreadable, submit, submit, failing]);

    await expect.poll(() => replies).toHaveLength(2);
    const [first, second] = bodies(replies.toSorted((a, b) => a.correlationId.localeCompare(b.correlationId)));
    expect(first).toMatchObject({ task: 'plain', tenant: 'acme', status: 'succeeded', result: input });
    expect(second).toMatchObject({ status: 'failed', error: { code: 'refused' } });
    const { operations } = (await api.get('/v1/operations?task=plain')).body;
    expect(operations.map(({ id }) => id).toSorted()).toEqual([first.id, second.id].toSorted());

    const outcomes = await client.read(`${site.namespace}.outcomes`);
    const dead = await client.read(`${site.namespace}.dead`);
    await expect.poll(() => new Set(bodies(outcomes))).toEqual(new Set([first, second]));
    const deadBodies = () => bodies(dead).map(({ body, base64 }) => body ?? base64);
    await expect.poll(() => deadBodies().toSorted()).toEqual(['', '/wAB', unreadable[2].body]);
  });
}
