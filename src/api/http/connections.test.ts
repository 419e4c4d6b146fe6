import { once } from 'node:events';
import { createServer } from 'node:http';
import { connect } from 'node:net';
import { promisify } from 'node:util';
import { expect, onTestFinished, test } from 'vitest';
import { Connections } from './connections.js';
import { Reply } from './reply.js';
import { createHttpServer } from './server.js';

test('at the limit, the longest idle connection makes way, and a busy one never does', async () => {
  const connections = new Connections(3);
  const accepted = [];
  const server = createServer((request, response) => {
    connections.trackRequest(response);
    if (request.url === '/busy') response.write('.');
    else response.end();
  });
  server.on('connection', (socket) => accepted.push(socket) && connections.add(socket)).listen(0, '127.0.0.1');
  onTestFinished(() => void server.close().closeAllConnections());
  await once(server, 'listening');
  const get = (path) => [`GET ${path} HTTP/1.1`, 'Host: localhost'];
  async function closedAfter(lines) {
    const socket = connect(server.address().port, '127.0.0.1').on('error', () => {});
    socket.write(`${lines.join('\r\n')}\r\n\r\n`);
    await new Promise((heard) => socket.on('data', heard).on('close', heard));
    return accepted.flatMap(({ destroyed }, index) => (destroyed ? [index] : []));
  }

  await closedAfter([...get('/'), '', ...get('/busy')]);
  await closedAfter(get('/'));
  expect(await closedAfter(get('/'))).toEqual([]);
  expect(await closedAfter(get('/busy'))).toEqual([1]);
  expect(await closedAfter(get('/busy'))).toEqual([1, 2]);
  expect(await closedAfter(get('/'))).toEqual([1, 2, 5]);
});

test('a close does not wait for a refused caller that holds its half of the connection open', async () => {
  const refuse = async (request, response, _, expectContinue) =>
    new Reply(request, response, undefined, expectContinue).sendJson('{}');
  const server = createHttpServer(refuse, 1).listen(0, '127.0.0.1');
  await once(server, 'listening');
  const socket = connect({ port: server.address().port, host: '127.0.0.1', allowHalfOpen: true });
  onTestFinished(() => void socket.destroy());
  socket.write('POST / HTTP/1.1\r\nHost: localhost\r\nExpect: 100-continue\r\nContent-Length: 2\r\n\r\n');
  await once(socket.resume(), 'end');
  await expect.poll(() => server.closeIdleConnections() ?? promisify(server.getConnections).call(server)).toBe(0);
  server.close();
});
