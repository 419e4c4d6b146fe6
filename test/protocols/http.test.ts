/** What proxies, load balancers and strict clients ask of HTTP itself. */
import { once } from 'node:events';
import { expect, test } from 'vitest';
import { openRequest, rawRequest } from '../rest/raw-request.js';
import { sharedServer } from '../rest/shared-server.js';
import { ROOT } from '../rig/process.js';

const env = { RAINCHECK_KEYS: 'acme:A,hasty:H', RAINCHECK_ADMIN_KEY: 'ROOT' };
const server = sharedServer(['--max-body', '1mb', '--submit-limit', '20'], env, `${ROOT}/test/protocols/tasks.ts`);

test("an idle connection is kept for longer than the 600 s of Google's load balancer", async () => {
  expect((await server.get('/healthz')).headers.get('keep-alive')).toBe('timeout=620');
});

test.each([
  ['GET', '/v1/tasks/echo', 'POST'],
  ['PUT', '/v1/operations/1?token=hidden', 'GET, HEAD, DELETE'],
  ['OPTIONS', '/healthz', 'GET, HEAD'],
  ['PROPFIND', '/async/a', 'GET, HEAD, POST, PUT, PATCH, DELETE, OPTIONS'],
  ['GET', '/v1/nothing?token=hidden', null],
])('%s %s allows %s', async (method, path, allow) => {
  const { status, headers, body, text } = await server.request(method, path);
  const refusal = allow ? [405, 'method_not_allowed'] : [404, 'not_found'];
  expect([status, body.code, headers.get('allow')]).toEqual([...refusal, allow]);
  expect(text).not.toContain('hidden');
});

function expecting(path: string, headers: object = {}) {
  const usual = { host: 'localhost', authorization: 'Bearer A', 'content-type': 'application/json' };
  const all = { ...usual, 'content-length': 2, expect: '100-continue', ...headers };
  return [`POST ${path} HTTP/1.1`, ...Object.entries(all).map(([name, value]) => `${name}: ${value}`)];
}

test('a body that will be accepted is asked for, and its connection can be used again', async () => {
  const lines = expecting('/v1/tasks/echo', { prefer: 'wait=30' });
  const socket = await openRequest(server.url, lines);
  const next = async () => `${await once(socket.resume(), 'data')}`;
  expect(await next()).toBe('HTTP/1.1 100 Continue\r\n\r\n');
  socket.write('42');
  expect(await next()).toMatch(/^HTTP\/1.1 200.*\r\n42$/s);
  socket.write(`${lines.join('\r\n')}\r\n\r\n`);
  expect(await next()).toContain('100 Continue');
});

test.each([
  [401, '/v1/tasks/echo', { authorization: 'Bearer wrong' }],
  [401, '/v1/rpc', { authorization: 'Bearer wrong' }],
  [404, '/v1/tasks/ecoh', {}],
  [405, '/v1/operations', {}],
  [413, '/v1/tasks/echo', { 'content-length': 2 ** 20 + 1 }],
  [413, '/v1/rpc', { 'content-length': 2 ** 21 }],
  [415, '/v1/tasks/echo', { 'content-type': 'text/plain' }],
  [415, '/v1/tasks/echo', { 'content-encoding': 'gzip' }],
  [400, '/v1/tasks/echo', { 'raincheck-dealy': '1h' }],
  [400, '/v1/tasks/echo', { 'raincheck-delay': 'soon' }],
  [400, '/v1/tasks/echo', { 'raincheck-priority': 101, 'idempotency-key': 'unused' }],
  [400, '/v1/tasks/echo', { 'raincheck-callback': 'ftp://127.0.0.1' }],
  [400, '/v1/tasks/echo', { 'idempotency-key': 'k'.repeat(300) }],
  [400, '/v1/tasks/echo', { 'raincheck-sender': 'till' }],
  [404, '/v1/tasks/ecoh', { 'idempotency-key': 'unused' }],
])('a %i from %s with %j comes without asking for the body, and closes', async (status, path, headers) => {
  const socket = await openRequest(server.url, expecting(path, headers));
  expect(`${await socket.toArray()}`).toMatch(new RegExp(`^HTTP/1.1 ${status}.*Connection: close`, 's'));
});

test('the body of what may be a repeat is asked for, though a new submit would be refused', async () => {
  await server.as('ROOT').post('/v1/tasks/echo', 42, { 'idempotency-key': 'used' });
  const headers = { authorization: 'Bearer ROOT', 'idempotency-key': 'used', 'raincheck-delay': 'soon' };
  const socket = await openRequest(server.url, expecting('/v1/tasks/echo', headers));
  const next = async () => `${await once(socket.resume(), 'data')}`;
  expect(await next()).toContain('100 Continue');
  socket.write('42');
  expect(await next()).toMatch(/^HTTP\/1.1 202/);
});

test.each([
  ['Connection: close', ''],
  ['Transfer-Encoding: chunked', '0\r\n\r\n'],
])('an empty body needs no type, with Expect and %s', async (header, body) => {
  const lines = ['POST /v1/tasks/echo HTTP/1.1', 'Host: localhost', 'Authorization: Bearer ROOT', header];
  const socket = await openRequest(server.url, [...lines, 'Expect: 100-continue', 'Connection: close']);
  socket.write(body);
  expect(`${await socket.toArray()}`).toContain('HTTP/1.1 202');
});

test('a 429 comes without asking for the body', async () => {
  const first = async () => {
    const socket = await openRequest(server.url, expecting('/v1/tasks/echo', { authorization: 'Bearer H' }));
    const [text] = await once(socket.resume(), 'data');
    socket.destroy();
    return `${text}`.split(' ')[1];
  };
  expect(new Set(await Promise.all(Array.from({ length: 100 }, first)))).toEqual(new Set(['100', '429']));
});

test('a caller that does not wait to be asked still hears the refusal', async () => {
  const body = Buffer.alloc(20e6, ' ');
  const lines = expecting('/v1/tasks/echo', { 'content-length': body.length });
  expect((await rawRequest(server.url, lines, body)).status).toBe(413);
});

test('every read ignores a parameter that is meant for a proxy', async () => {
  const api = server.as('ROOT');
  const one = `/v1/operations/${(await api.run('echo')).headers.get('raincheck-operation')}`;
  for (const path of ['/v1/streams/line/k', '/v1/operations', '/v1/stats/history', one, `${one}/events`])
    expect([path, (await api.get(`${path}?token=a&_=1&_=2`)).status]).toEqual([path, 200]);
  expect((await api.get('/v1/streams/line/k?token=a&aftr=1')).body.detail).toContain('Did you mean "after"?');
});

test('a delete or a purge takes a token, and refuses any other unknown parameter', async () => {
  const api = server.as('ROOT');
  const fail = async () => `/v1/operations/${(await api.run('refuse')).headers.get('raincheck-operation')}`;
  const [first, second] = [await fail(), await fail()];
  expect((await api.request('DELETE', `${first}?token=a&if=canceled`)).status).toBe(400);
  for (const how of ['retry', 'purge'])
    expect((await api.post(`/v1/dead-letters/${how}?token=a&tenant=acme`, { all: true })).status).toBe(400);
  expect((await api.request('DELETE', `${second}?token=a`)).status).toBe(204);
  expect((await api.post('/v1/dead-letters/purge?access_token=a', { all: true })).body).toEqual({ count: 1 });
});
