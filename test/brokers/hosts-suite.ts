/** What a driver does with a list of hosts. Each host is a TCP proxy to the same real server. */
import { once } from 'node:events';
import { expect, test } from 'vitest';
import { untilTestEnds } from '../rig/process.js';
import { freePorts } from '../services/program.js';
import { TcpProxy } from '../services/proxy.js';
import { openLink } from './link.js';

export interface HostsBackend {
  port: number;
  /** Its certificate names localhost and 127.0.0.1. */
  tlsPort: number;
  plain(hosts: string): string;
  secure(hosts: string): string;
}

/** A proxy to the port `target`. With no target, it accepts connections and never answers. */
async function newHost(target?: number, address = '127.0.0.1') {
  const proxy = await TcpProxy.open(untilTestEnds, target, address);
  proxy.hangs = !target;
  const place = `${address === '::1' ? '[::1]' : address}:${proxy.port}`;
  return { place, sockets: proxy.sockets, cut: () => proxy.cut(0), stop: () => proxy.close() };
}

export function testHostLists(backend: () => HostsBackend) {
  const open = (url: string) => openLink(url, 'raincheck.hosts');

  test('the start passes a host that refuses and one that hangs, and lets go of that one', async () => {
    const [hung, good] = [await newHost(), await newHost(backend().port)];
    const { lines, carries } = await open(
      backend().plain(`127.0.0.1:${await freePorts(1)},${hung.place},${good.place}`),
    );
    await carries();
    expect(lines).toEqual({ info: [], warn: [], error: [] });
    await expect.poll(() => hung.sockets.size).toBe(0);
  });

  test('a loss moves on to the next host, and from one that is dead to one that is not', async () => {
    const [first, second] = [await newHost(backend().port), await newHost(backend().port, '::1')];
    const { link, carries } = await open(backend().plain(`${first.place},${second.place}`));
    for (const fail of [first.cut, second.stop]) {
      const back = once(link, 'connected');
      fail();
      await back;
      await carries();
      expect((fail === first.cut ? second : first).sockets.size).toBeGreaterThan(0);
    }
  });

  test('when no host answers, the log names each and no password, and the start goes on', async () => {
    const places = (await freePorts(2)).map((port) => `127.0.0.1:${port}`);
    const url = backend().plain(places.join());
    const { lines } = await open(url);
    expect(lines.error).toEqual([
      expect.stringContaining(`(${places.map((at) => `connect ECONNREFUSED ${at}`).join('; ')})`),
    ]);
    expect(lines.error[0]).not.toContain(/:([^:]+)@/.exec(url)[1]);
  });

  test("each host's certificate is checked against its own name", async () => {
    const misnamed = await newHost(backend().tlsPort, '::1');
    const { lines, carries } = await open(backend().secure(`${misnamed.place},localhost:${backend().tlsPort}`));
    await carries();
    await expect(open(backend().secure(`localhost:${await freePorts(1)},${misnamed.place}`))).rejects.toMatchObject({
      name: 'SetupError',
      message: expect.stringMatching(/at \[::1\]:\d+ .*does not match/),
    });
    expect(lines.error).toEqual([]);
  });
}
