import { expect, test } from 'vitest';
import { replaySubmits } from '../../src/broker/open.js';
import { parseStart } from '../../src/cli/replay-start.js';
import { raincheck } from '../rig/process.js';
import { freePorts } from '../services/program.js';
import type { Kcat } from './kafka-kcat.js';
import { brokerSite, range } from './site.js';

/** What the command would list, without the cost of a process. */
async function offsetsFrom(url: string, namespace: string, from: string) {
  const offsets = [];
  for await (const page of replaySubmits({ url, namespace, from: parseStart(from, Date.now()), run: false }))
    offsets.push(...page.map(({ offset }) => offset));
  return offsets;
}

export function testReplay(url: () => string, kcat: Kcat) {
  const replayIn =
    (namespace: string) =>
    (...flags: string[]) =>
      raincheck(['replay', '--broker', url(), '--namespace', namespace, ...flags]);

  test('replay lists from an offset or a time, and runs again only when told to', async () => {
    const site = await brokerSite(url());
    const api = await site.serve();
    const replay = replayIn(site.namespace);
    const list = (from: string) => offsetsFrom(url(), site.namespace, from);
    const replies = await kcat.read(`replies-${site.namespace}`);
    const submit = (n, more = {}) => ({
      body: JSON.stringify({ task: 'plain', input: { n }, ...more }),
      replyTo: `replies-${site.namespace}`,
    });
    const messages = [
      submit(0),
      submit(1),
      submit(2, { idempotencyKey: 'k' }),
      { body: '\x1b[2J\n' },
      { body: Buffer.of(255) },
      submit(5),
    ];
    await kcat.send(site.namespace, messages);
    await expect.poll(() => replies).toHaveLength(4);

    const all = JSON.parse((await replay('--json', '--from', '0')).stdout).submits;
    expect(all).toMatchObject(
      messages.map(({ body }, offset) => ({ partition: 0, offset, ...(offset === 4 ? { base64: '/w==' } : { body }) })),
    );
    const lists = await Promise.all(['2', all[3].time, '1h', '1960-01-01', '6', '2999-01-01'].map(list));
    expect(lists).toEqual([[2, 3, 4, 5], [3, 4, 5], range(6), range(6), [], []]);
    const { stdout, stderr } = await replay('--from', '2');
    expect(stdout.split('\n')[2]).toMatch(/^0 +3 +\S+Z +\\u001b\[2J\\n$/);
    expect(stderr).toBe('Found 4. To submit them again, add --run.\n');
    expect(await kcat.records(`${site.namespace}.submit`)).toHaveLength(6);

    expect(await replay('--from', '1', '--run')).toMatchObject({
      code: 0,
      stderr: expect.stringMatching(/^Sent 5 again/),
    });
    await expect.poll(() => replies).toHaveLength(6);
    expect(replies.map(({ body }) => JSON.parse(body).result.n).toSorted()).toEqual([0, 1, 1, 2, 5, 5]);
    expect((await api.get('/v1/operations?task=plain')).body.operations).toHaveLength(6);
    expect(await list('0')).toEqual(range(6));
    await expect(list('12')).rejects.toThrow(/next submit will have 11/);
  });

  test('replay copies a past of many fetches in order, and stops where it ended', async () => {
    const lines = range(3000).map((n) => `${n}`.padEnd(1000));
    await kcat.run(['-P', '-t', 'long.submit'], `${lines.join('\n')}\n`);
    const { stdout } = await replayIn('long')('--from', '7', '--run', '--json');
    expect(JSON.parse(stdout).submits.map(({ body }) => body)).toEqual(lines.slice(7));
    expect((await kcat.records('long.submit')).map(({ body }) => body)).toEqual([...lines, ...lines.slice(7)]);
  });

  test('replay says what is wrong with its flags', async () => {
    const [closedPort] = await freePorts(1);
    const mistakes = [
      [['--broker', url()], /--from <start>' not specified/],
      [['--broker', url(), '--from', 'noon'], /--from must be an offset.*not "noon"/],
      [['--from', '0'], /Give it --broker kafka/],
    ];
    for (const [flags, reason] of mistakes) {
      expect(await raincheck(['replay', ...flags])).toEqual({
        code: 1,
        stdout: '',
        stderr: expect.stringMatching(reason),
      });
    }
    for (const [broker, reason] of [
      [`redis://127.0.0.1:${closedPort}`, /Redis keeps no message/],
      [url(), /no topic unused\.submit\. Check --namespace/],
      [`kafka://127.0.0.1:${closedPort}`, /ECONNREFUSED.*Check --broker/],
    ]) {
      const refusal = { name: 'SetupError', message: expect.stringMatching(reason) };
      await expect(offsetsFrom(broker, 'unused', '0')).rejects.toMatchObject(refusal);
    }
  });
}
