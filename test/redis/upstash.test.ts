import { once } from 'node:events';
import { type AddressInfo, connect, createServer } from 'node:net';
import { pipeline } from 'node:stream';
import { describe, expect, it } from 'vitest';
import { submission } from '../../src/store/conformance/builders.js';
import { findEviction } from '../../src/store/redis/requirements.js';
import type { Defer } from '../services/program.js';
import { expectHints, hasRedis, refusalOf, site, UNAVAILABLE } from './site.js';

/** The sections and the one setting that Upstash's reference gives for INFO and CONFIG GET. */
function asUpstash([command, ...args]: string[]): string[] {
  if (command === 'info')
    return args.length > 0 ? ['info', 'none'] : 'info server clients memory stats cluster keyspace'.split(' ');
  return command === 'config' ? ['config', 'get', 'none'] : [command, ...args];
}

/** Requests as lists of words. The client sends no other kind. */
async function* commandsIn(chunks: AsyncIterable<Buffer>) {
  let [text, words, count] = ['', [] as string[], 0];
  for await (const chunk of chunks) {
    text += chunk.toString('latin1');
    for (let head = /^([*$])(\d+)\r\n/.exec(text); head; head = /^([*$])(\d+)\r\n/.exec(text)) {
      const end = head[0].length + (head[1] === '$' ? Number(head[2]) + 2 : 0);
      if (text.length < end) break;
      if (head[1] === '*') [words, count] = [[], Number(head[2])];
      else if (words.push(text.slice(head[0].length, end - 2)) === count) yield words;
      text = text.slice(end);
    }
  }
}

/** A real server that shows only what Upstash does. Its scripts cannot see the names in `missing`. */
async function startUpstash(defer: Defer, target: number, missing = 'acl_check_cmd') {
  async function* rewrite(chunks: AsyncIterable<Buffer>) {
    for await (const command of commandsIn(chunks)) {
      const words = asUpstash(command).map((word) => word.replaceAll(missing, 'missing'));
      yield Buffer.from(
        `*${words.length}\r\n${words.map((word) => `$${word.length}\r\n${word}\r\n`).join('')}`,
        'latin1',
      );
    }
  }
  const server = createServer({ noDelay: true }, (socket) => {
    defer(() => socket.destroy());
    pipeline(socket, rewrite, connect({ port: target, host: '127.0.0.1', noDelay: true }), socket, () => {});
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  defer(() => server.close());
  return `redis://127.0.0.1:${(server.address() as AddressInfo).port}`;
}

describe.skipIf(!hasRedis).concurrent('a Redis that shows as little as Upstash', () => {
  it('runs work, and says what it could not check', async (test) => {
    const { start, open, defer } = site(test);
    const url = await startUpstash(defer, (await start()).port);
    const one = await open(url);
    await one.submit('a');
    expect(await one.finish(await one.claim())).toEqual(['applied']);
    expect(await one.statuses('a', 'b')).toEqual(['succeeded', 'gone']);
    await expectHints(one, await open(url));
    expect(one.report()).toMatchObject({
      refusal: undefined,
      remarks: [
        { level: 'warn', text: expect.stringMatching(/does not show its replicas.*\?wait=1/) },
        { level: 'warn', text: expect.stringMatching(/Could not check appendonly and appendfsync/) },
      ],
    });
  });

  it.for(['', '?wait=1'])('waits for a replica that it cannot see, with "%s"', async (query, test) => {
    const { start, startReplica, open, defer } = site(test);
    const server = await start();
    const replica = await startReplica(server);
    const { store, submit } = await open(`${await startUpstash(defer, server.port)}${query}`);
    await submit('a');
    expect(await replica.call(['HEXISTS', '{raincheck}:operations', 'a'])).toBe(1);
    replica.freeze();
    await expect(store.write({ accept: [submission('b')] }, 500)).rejects.toMatchObject(UNAVAILABLE);
  });

  it('comes to wait for one that joins later', async (test) => {
    const { start, startReplica, open, defer } = site(test);
    const server = await start();
    const { store, report } = await open(await startUpstash(defer, server.port));
    const replica = await startReplica(server);
    await test.expect.poll(() => report().replicas).toBe(1);
    replica.freeze();
    await expect(store.write({ accept: [submission('b')] }, 500)).rejects.toMatchObject(UNAVAILABLE);
  });

  it.for(['struct', 'cmsgpack'])('is refused, before any write, if its Lua lacks %s', async (library, test) => {
    const { start, defer } = site(test);
    const server = await start();
    expect(await refusalOf(await startUpstash(defer, server.port, library))).toMatch(/lacks struct.*Use Redis 7/);
    expect(await server.call(['DBSIZE'])).toBe(0);
  });

  it('is refused with eviction on', () => {
    expect(findEviction({ maxmemory_policy: 'optimistic-volatile' })).toContain('Turn off eviction');
  });
});
