import { once } from 'node:events';
import { createServer } from 'node:http';
import { expect, onTestFinished, test } from 'vitest';
import { TcpProxy } from '../../../test/services/proxy.js';
import { Connection, Silence } from './connection.js';

test('after one connection has been silent, no idle one is tried', async () => {
  const server = createServer((_, response) => response.end('1')).listen(0, '127.0.0.1');
  onTestFinished(() => void server.close());
  await once(server, 'listening');
  const link = await TcpProxy.open(onTestFinished, server.address().port);
  const connection = new Connection({ url: `http://127.0.0.1:${link.port}` });
  onTestFinished(() => connection.close());
  const call = (patienceMs = 10_000) => connection.json({ method: 'GET', path: '/', patienceMs });

  await Promise.all([call(), call(), call()]);
  expect(link.sockets.size).toBe(3);
  await link.halfOpen(0);
  await expect(call(20)).rejects.toBeInstanceOf(Silence);
  expect(await call()).toBe(1);
});
