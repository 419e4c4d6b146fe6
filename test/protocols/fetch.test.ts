/** `raincheck.fetch()`, called as a framework would. Hono and Next.js themselves run the examples. */
import { once } from 'node:events';
import { Agent, request as httpRequest } from 'node:http';
import { Readable } from 'node:stream';
import { serve } from '@hono/node-server';
import { afterAll, expect, onTestFinished, test, vi } from 'vitest';
import { respond } from '../../src/api/http/fetch.js';
import { Reply } from '../../src/api/http/reply.js';
import { STALL_MS } from '../../src/api/http/transport.js';
import { createRaincheck, task } from '../../src/index.js';
import { newFolder, scope } from '../services/program.js';

const KB = 1024;
const { defer, cleanUp } = scope();
const asked = [];
// Nothing is sent to the upstream: each request is refused, or delayed past the end of the tests.
const shared = { store: 'memory:', logLevel: 'silent', upstream: 'http://127.0.0.1:1' };
const raincheck = createRaincheck({
  tasks: [
    task({ name: 'echo', run: (input) => input }),
    task({ name: 'once', keepAfterFetch: 0, run: (size) => 'x'.repeat(size) }),
    task({ name: 'file', run: (text, ctx) => ctx.file('a.txt', text) }),
  ],
  ...shared,
  files: newFolder(defer),
  maxBody: '1mb',
  async authenticate(request) {
    asked.push(request);
    if (request.headers.has('x-signed')) await request.clone().text();
    return 'acme';
  },
});
await raincheck.work();
afterAll(() => raincheck.close().then(cleanUp));

const jobs = raincheck.fetch({ prefix: '/jobs' });
const to = (path, init?) => new Request(`https://shop.example/jobs${path}`, init);
const posting = (name, body, headers = {}) =>
  to(`/v1/tasks/${name}`, {
    method: 'POST',
    body,
    duplex: 'half',
    headers: { 'content-type': 'application/json', prefer: 'wait=30', ...headers },
  });

test('authenticate gets the Request itself, and may read a clone of it', async () => {
  const request = posting('echo', '"é"', { 'x-signed': 'yes' });
  const response = await jobs(request);
  expect(await response.json()).toBe('é');
  expect(asked.at(-1)).toBe(request);
  expect(response.headers.get('location')).toMatch('https://shop.example/jobs/v1/operations/');
});

test('mistakes in the mounting say what to do', async () => {
  const read = posting('echo', '1');
  await read.text();
  expect((await (await jobs(read)).json()).detail).toContain('request.clone()');
  expect((await (await jobs(new Request('https://shop.example/jobsite'))).json()).detail).toContain('under /jobs/');
  await expect(jobs({ req: {} })).rejects.toThrow('c.req.raw');
});

test('a body is read only as far as the limit, and a broken one stores nothing', async () => {
  let pulled = 0;
  const endless = new ReadableStream({ pull: (body) => body.enqueue(Buffer.alloc(64 * KB, ++pulled)) });
  const refusal = await jobs(posting('echo', endless));
  expect(pulled).toBeLessThan(24);
  expect((await refusal.json()).code).toBe('too_large');
  const chunks = ['12'];
  const pull = (body) => (chunks.length ? body.enqueue(Buffer.from(chunks.pop())) : body.error(new Error('cut')));
  expect((await (await jobs(posting('echo', new ReadableStream({ pull })))).json()).detail).toContain('(cut)');
});

const upload = (method, body, headers) =>
  new Request('http://localhost/jobs/async/x', { method, body, headers: { 'raincheck-delay': '1h', ...headers } });

test.each([
  ['POST', 'abc', { 'content-length': '100' }, 'may have cut it short'],
  ['POST', null, { 'content-length': '100' }, 'has 0 bytes'],
  ['POST', 'abc', { 'content-length': '2' }, 'correct that header'],
  ['GET', null, { 'content-length': '7' }, 'drops the body of a GET'],
  ['GET', null, { 'transfer-encoding': 'chunked' }, 'drops the body of a GET'],
])('a %s of %j with %j is not taken for whole', async (method, body, headers, advice) => {
  const problem = await (await jobs(upload(method, body, headers))).json();
  expect(problem).toMatchObject({ status: 400, detail: expect.stringContaining(advice) });
});

test('under Next.js, /async refuses a body of the size that a middleware cuts it to', async () => {
  const roomy = createRaincheck({ tasks: [], ...shared, maxBody: '11mb', authenticate: false });
  onTestFinished(() => roomy.close());
  const handle = roomy.fetch({ prefix: '/jobs' });
  const status = async (size, marks) => (await handle(Object.assign(upload('POST', Buffer.alloc(size)), marks))).status;
  const cut = 10_240 * KB - 64 * KB + 1;
  expect(await status(cut, { nextUrl: {} })).toBe(413);
  expect(await status(10_240 * KB, { nextUrl: {} })).toBe(413);
  expect(await status(cut - 1, { nextUrl: {} })).toBe(202);
  expect(await status(cut, {})).toBe(202);
});

test('under Hono, a connection can be used again after a chunked body past the limit', async () => {
  const server = serve({ fetch: jobs, port: 0, hostname: '127.0.0.1', overrideGlobalObjects: false });
  onTestFinished(() => server.close().closeAllConnections());
  await once(server, 'listening');
  const agent = new Agent({ keepAlive: true, maxSockets: 1 });
  const post = async (body) => {
    const headers = { 'content-type': 'application/json', 'transfer-encoding': 'chunked' };
    const url = `http://127.0.0.1:${server.address().port}/jobs/v1/tasks/echo`;
    const [response] = await once(httpRequest(url, { method: 'POST', agent, headers }).end(body), 'response');
    await response.toArray();
    return response.statusCode;
  };
  expect([await post(' '.repeat(1500 * KB)), await post('1')]).toEqual([413, 202]);
});

test('a file has its ranges, and HEAD and 304 have no body', async () => {
  const answer = await jobs(posting('file', '"abcdef"'));
  const url = new URL((await answer.json()).url, answer.headers.get('location'));
  const part = await jobs(new Request(url, { headers: { range: 'bytes=2-3' } }));
  expect([part.status, await part.text()]).toEqual([206, 'cd']);
  const head = await jobs(new Request(url, { method: 'HEAD' }));
  expect([head.body, head.headers.get('content-length')]).toEqual([null, '6']);
  expect((await jobs(new Request(url, { headers: { 'if-none-match': head.headers.get('etag') } }))).status).toBe(304);
});

test('a result counts as fetched only once all of it has been read', async () => {
  const submit = async () => (await raincheck.submit('once', 500 * KB, { tenant: 'acme' })).id;
  const fetchResult = (id) => jobs(to(`/v1/operations/${id}/result`, { headers: { prefer: 'wait=30' } }));
  const [cut, whole] = [await submit(), await submit()];
  const reader = (await fetchResult(cut)).body.getReader();
  await Promise.all([reader.read(), reader.read()]);
  await reader.cancel();
  expect(await (await fetchResult(whole)).json()).toHaveLength(500 * KB);
  await expect.poll(() => raincheck.get(whole).catch(({ code }) => code)).toBe('unknown_operation');
  expect((await raincheck.get(cut)).status).toBe('succeeded');
});

test.each([
  ['aborts a wait', '/result', (abort) => abort()],
  ['aborts its events', '/events', (abort, answer) => answer.then(abort)],
  ['cancels its events', '/events', async (_abort, answer) => (await answer).body.cancel()],
])('a caller that %s gives up its place', async (_, route, leave) => {
  const narrow = raincheck.fetch({ prefix: '/jobs', maxRequests: 1 });
  const { id } = await raincheck.submit('echo', 1, { tenant: 'acme', delay: '1h' });
  const status = async () => (await narrow(to('/readyz'))).status;
  const caller = new AbortController();
  const request = to(`/v1/operations/${id}${route}`, { headers: { prefer: 'wait=60' }, signal: caller.signal });
  const answer = narrow(request);
  await expect.poll(() => asked.at(-1) === request).toBe(true);
  expect(await status()).toBe(503);
  await leave(() => caller.abort(), answer);
  await answer;
  await expect.poll(status).toBe(200);
});

function download(chunks) {
  const source = Readable.from(chunks, { objectMode: false });
  const send = (request, response) => new Reply(request, response).sendStream(source).catch(() => {});
  return { source, answer: respond(to('/'), send) };
}

test('a download is read no faster than it is taken, and is let go when its reader stalls', async () => {
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] });
  onTestFinished(() => void vi.useRealTimers());
  let made = 0;
  const { source, answer } = download(
    (function* () {
      while (++made < 1000) yield Buffer.alloc(64 * KB);
    })(),
  );
  const reader = (await answer).body.getReader();
  for (let taken = 0; taken < 10; taken++) await reader.read();
  await vi.advanceTimersByTimeAsync(STALL_MS - 1);
  expect([made < 15, source.destroyed]).toEqual([true, false]);
  await vi.advanceTimersByTimeAsync(1);
  await expect(reader.read()).rejects.toThrow('cut short');
  expect(source.destroyed).toBe(true);
});

test('a download that breaks is not taken for a whole one', async () => {
  const { answer } = download(
    (function* () {
      yield 'a';
      throw new Error('The disk failed.');
    })(),
  );
  await expect((await answer).text()).rejects.toThrow('cut short');
});
