/** Input far past each limit, sent to a server whose heap could not hold it. */
import { readdirSync } from 'node:fs';
import { request } from 'node:http';
import { join } from 'node:path';
import { afterEach, expect, test } from 'vitest';
import { rawRequest } from '../rest/raw-request.js';
import { sharedServer } from '../rest/shared-server.js';

const MB = 2 ** 20;
const HEAD = ['Host: localhost', 'Content-Type: application/json'];
const env = { NODE_OPTIONS: '--max-old-space-size=96' };
const server = sharedServer(['--max-body', '6mb', '--max-file', '1mb'], env, join(import.meta.dirname, 'tasks.ts'));

afterEach(async () => expect((await server.run('length', 'abc')).body).toBe(5));

/** Sends up to a gigabyte, and stops when it is answered. */
function flood(path: string, headers: object): Promise<string> {
  return new Promise((resolve, reject) => {
    const sending = request(new URL(path, server.url), { method: 'POST', headers: { ...headers } }, (answer) => {
      answer.once('data', (text) => {
        resolve(String(text));
        sending.destroy();
      });
    });
    let left = 1024;
    const more = () => left-- > 0 && sending.write(Buffer.alloc(MB, ' '));
    sending.on('error', reject).on('drain', more);
    more();
  });
}

test.each(['/v1/tasks/length', '/v1/rpc', '/RPC2'])('a body of a gigabyte to %s, announced or not', async (path) => {
  const type = { 'content-type': path === '/RPC2' ? 'text/xml' : 'application/json' };
  expect(await flood(path, { ...type, 'content-length': 1024 * MB })).toContain('--max-body');
  expect(await flood(path, type)).toContain('--max-body');
});

test('a body that comes in a million chunks takes no more than its size', async () => {
  const chunks = `1\r\n"\r\n${'1\r\nx\r\n'.repeat(1_000_000)}1\r\n"\r\n0\r\n\r\n`;
  const lines = ['POST /v1/tasks/length HTTP/1.1', ...HEAD, 'Transfer-Encoding: chunked'];
  const { body } = await rawRequest(server.url, lines, chunks);
  expect((await server.result(body.id)).body).toBe(1_000_002);
});

test('nesting, in JSON and in XML', async () => {
  const nested = '['.repeat(2_000_000) + ']'.repeat(2_000_000);
  expect((await server.send('/v1/tasks/length', nested)).body.detail).toContain('128 levels');
  expect((await server.send('/v1/rpc', nested)).body.error.message).toContain('128 levels');
  const call = `<methodCall><methodName>x</methodName><params><param>${'<value><array><data>'.repeat(200_000)}`;
  expect((await server.send('/RPC2', call, { 'content-type': 'text/xml' })).text).toContain('nested');
});

test('headers', async () => {
  const { status, body } = await server.get('/healthz', { 'x-padding': 'x'.repeat(60_000) });
  expect([status, body.detail]).toEqual([431, expect.stringContaining('16 kB')]);
});

test('a key, which is not echoed in full', async () => {
  const { status, body } = await server.post('/v1/tasks/length', {}, { 'idempotency-key': 'k'.repeat(15_000) });
  expect([status, body.detail]).toEqual([400, expect.stringContaining('255 characters')]);
  const params = ['length', {}, { idempotencyKey: 'k'.repeat(3 * MB) }];
  const { text } = await server.post('/v1/rpc', { jsonrpc: '2.0', id: 1, method: 'operations.submit', params });
  expect(text).toContain('255 characters');
  expect(text.length).toBeLessThan(1000);
});

test('a batch', async () => {
  const { body } = await server.send('/v1/rpc', `[${'{},'.repeat(2_000_000)}{}]`);
  expect(body.error.message).toContain('at most 100 calls');
});

test('a result', async () => {
  const { body } = await server.run('text', { bytes: 24 * MB });
  expect(body.error).toMatchObject({ code: 'invalid_output', message: expect.stringContaining('--max-body') });
});

test('a file with no end fails once and leaves nothing, and one at the limit is kept', async () => {
  const id = await server.submit('file');
  expect(await server.ended(id)).toMatchObject({
    attempt: 1,
    error: { message: expect.stringContaining('--max-file') },
  });
  await expect
    .poll(() => readdirSync(server.files, { recursive: true }).filter((name) => name.includes(id)))
    .toEqual([]);
  expect((await server.run('file', { bytes: MB })).body.size).toBe(MB);
});
