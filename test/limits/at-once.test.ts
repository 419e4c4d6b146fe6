/** The limits on what all callers together can make a gateway hold. */
import { once } from 'node:events';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { createHttpServer } from '../../src/api/http/server.js';
import { openRequest } from '../rest/raw-request.js';
import { endedId } from '../rest/shared-server.js';
import { deployment } from '../rig/deployment.js';

const MB = 2 ** 20;
const tasks = join(import.meta.dirname, 'tasks.ts');
const serve = async (...flags: string[]) => (await deployment({ tasks })).serve(...flags);
const call = (method: string, ...params) => ({ jsonrpc: '2.0', id: 1, method: `operations.${method}`, params });
const get = (path: string) => [`GET ${path} HTTP/1.1`, 'Host: localhost'];
const post = (bytes: number) => [
  'POST /v1/tasks/length HTTP/1.1',
  'Host: localhost',
  'Content-Type: application/json',
  `Content-Length: ${bytes}`,
];

test('past --max-requests callers get 503, health is still told, and a hang-up makes room', async () => {
  const server = await serve('--workers', '0', '--max-requests', '3');
  const path = `/v1/operations/${await server.submit('length')}`;
  const held = [];
  for (let n = 0; n < 3; n++) {
    held.push(await openRequest(server.url, get(`${path}/events`)));
    await once(held[n], 'readable');
  }
  const { status, headers, body } = await server.get(path);
  expect([status, headers.get('retry-after'), body.code]).toEqual([503, '1', 'unavailable']);
  expect((await server.get('/healthz')).status).toBe(200);
  held[0].destroy();
  await expect.poll(async () => (await server.get(path)).status).toBe(200);
});

test('pipelined event streams count, and are let go at a hang-up', async () => {
  const server = await serve('--workers', '0', '--max-requests', '3');
  const path = `/v1/operations/${await server.submit('length')}`;
  const events = get(`${path}/events`);
  for (let round = 0; round < 3; round++) {
    const socket = await openRequest(server.url, [...events, '', ...events, '', ...events]);
    await once(socket, 'readable');
    expect((await server.get(path)).status).toBe(503);
    socket.destroy();
    await expect.poll(async () => (await server.get(path)).status).toBe(200);
  }
});

test('unfinished uploads hold no more than 128 MB, and small submits go on', async () => {
  const server = await serve('--workers', '0');
  const large = async () => (await server.post('/v1/tasks/length', 'x'.repeat(9 * MB))).status;
  const held = [];
  for (let n = 0; n < 15; n++) held.push(await openRequest(server.url, post(9 * MB), Buffer.alloc(8 * MB, ' ')));
  await expect.poll(large).toBe(503);
  const asking = await openRequest(server.url, [...post(9 * MB), 'Expect: 100-continue']);
  expect(`${await asking.toArray()}`).toMatch(/^HTTP\/1.1 503/);
  await server.submit('length');
  for (const socket of held) socket.destroy();
  await expect.poll(large).toBe(202);
});

test('a submit that waits has given back the room for its body, over REST and RPC', async () => {
  const server = await serve('--workers', '0');
  const input = 'x'.repeat(9 * MB - 1000);
  const batch = [call('submit', 'length', input), call('get', await server.submit('text'), 60)];
  const stored = async () => (await server.get('/v1/operations?task=length')).body.operations.length;
  // Uploads hold 110 MB, which leaves room for two more bodies. A submit is listed just before it frees its room.
  for (let n = 0; n < 11; n++) await openRequest(server.url, post(10 * MB), Buffer.alloc(10 * MB - 1, ' '));
  for (let sent = 1; sent <= 4; sent++) {
    (sent <= 2 ? server.run('length', input) : server.post('/v1/rpc', batch)).catch(() => undefined);
    await expect.poll(stored).toBe(sent);
  }
  await server.submit('length', input);
});

test('a tenant leaves a share of the bodies and the requests to others', async () => {
  const env = { RAINCHECK_KEYS: 'acme:A,globex:G' };
  const server = await (await deployment({ tasks, env })).serve('--workers', '0', '--max-requests', '20');
  const [acme, globex] = [server.as('A'), server.as('G')];
  const asAcme = (lines: string[], body?: Buffer) =>
    openRequest(server.url, [...lines, 'Authorization: Bearer A'], body);
  const path = `/v1/operations/${await acme.submit('length')}`;
  const large = 'x'.repeat(9 * MB);
  for (let n = 0; n < 14; n++) await asAcme(post(10 * MB), Buffer.alloc(9 * MB, ' '));
  await expect.poll(async () => (await acme.post('/v1/tasks/length', large)).body.detail).toContain('its share');
  await globex.submit('length', large);
  for (let n = 0; n < 20; n++) await asAcme(get(`${path}/events`));
  await expect.poll(async () => (await acme.get(path)).body.detail).toContain('its share');
  await globex.submit('length');
});

test('unread answers hold no more than 256 MB, and a result that is refused does not count as fetched', async () => {
  const server = await serve('--max-body', '40mb');
  const id = await endedId(server, 'text', { bytes: 39 * MB });
  const path = `/v1/operations/${id}/result`;
  const held = [];
  await endedId(server, 'wide');
  for (let n = 0; n < 6; n++) {
    held.push(await openRequest(server.url, get(path)));
    await once(held[n], 'readable');
  }
  expect((await server.get(path)).status).toBe(503);
  const overRpc = await server.post('/v1/rpc', call('result', id));
  expect(overRpc.body.error.data.code).toBe('unavailable');
  const events = await server.get('/v1/streams/wide/all', { accept: 'text/event-stream' });
  expect(events.text).toBe('retry: 1000\n\nid: 0\n\n');
  expect((await server.run('length', 'abc')).body).toBe(5);
  expect((await server.operation(id)).status).toBe('succeeded');
  for (const socket of held) socket.destroy();
  await expect.poll(async () => (await server.get(path)).status).toBe(200);
});

test('a caller who stalls is dropped, and one who waits for us is not', async () => {
  const server = createHttpServer(
    (request, response) => {
      if (request.url === '/large') response.end(Buffer.alloc(64 * MB));
      if (request.url === '/late') response.on('timeout', () => setImmediate(() => response.end('at last')));
    },
    10,
    200,
  ).listen(0, '127.0.0.1');
  onTestFinished(() => void server.close());
  await once(server, 'listening');
  const url = `http://127.0.0.1:${server.address().port}`;
  for (const lines of [get('/large'), post(10)]) {
    const dropped = once(server, 'connection').then(([socket]) => new Promise((done) => socket.on('close', done)));
    const socket = await openRequest(url, lines);
    await dropped;
    socket.destroy();
  }
  expect(await (await fetch(`${url}/late`)).text()).toBe('at last');
});
