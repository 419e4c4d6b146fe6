import jayson from 'jayson/promise/index.js';
import { expect, test } from 'vitest';
import { newGate, sharedServer } from '../rest/shared-server.js';
import { codeIn, runAgainst } from '../rig/docs.js';
import { ROOT } from '../rig/process.js';

const api = sharedServer(['--max-body', '100kb'], {}, `${ROOT}/test/protocols/tasks.ts`);
const client = () => jayson.Client.http({ host: '127.0.0.1', port: new URL(api.url).port, path: '/v1/rpc' });
const call = (method, params) => client().request(`operations.${method}`, params);
const request = (method, params, id?) => ({ jsonrpc: '2.0', method: `operations.${method}`, params, id });

test('a stock client takes an operation through its life, by position and by name', async () => {
  const { gate, open } = newGate(api);
  const { id } = (await call('submit', ['gated', { gate }])).result;
  expect((await call('result', [id])).error).toMatchObject({ code: 202, data: { code: 'not_ready' } });
  expect((await call('delete', { id })).error).toMatchObject({ code: 409, data: { code: 'conflict' } });
  expect((await call('cancel', { id })).result.status).toBe('canceled');
  expect((await call('result', [id])).error.data).toMatchObject({
    code: 'operation_failed',
    error: { code: 'canceled' },
  });
  await call('retry', [id]);
  open();
  expect((await call('get', { id, wait: 30 })).result).toEqual(await api.ended(id));
  expect((await call('result', [id])).result).toEqual((await api.result(id)).body);
  expect((await call('attempts', [id])).result.attempts).toEqual(await api.attempts(id));
  expect((await call('list', [{ task: 'gated', cursor: null }])).result).toMatchObject({
    operations: [{ id }],
    next: null,
  });
  expect((await call('delete', [id])).result).toBe(true);
});

test('a batch of inputs is one operation, and a bad input is named', async () => {
  const { id } = (await call('batch', ['echo', [1, { a: ',' }], { tags: ['rpc'], at: '2020-01-01T00:00Z' }])).result;
  expect((await call('result', [id, 30])).result).toMatchObject({ succeeded: 2, failed: 0 });
  expect((await call('list', [{ tag: 'rpc', since: '2020-01-01' }])).result.operations).toMatchObject([{ id }]);
  expect((await call('batch', ['greet', [{ name: 'Ada' }, {}]])).error.message).toMatch(/^Input 2 /);
  expect((await call('batch', ['echo', {}])).error.message).toContain('must be an array');
});

test('schedules and tokens are those of REST', async () => {
  const rpc = async (method, ...params) => (await client().request(method, params)).result;
  const acme = { tenant: 'acme' };
  const put = await rpc('schedules.put', 'yearly', { task: 'echo', cron: '0 0 1 1 *', input: [1] }, acme);
  expect((await api.get('/v1/schedules/yearly?tenant=acme')).body).toEqual(put);
  expect([await rpc('schedules.get', 'yearly', acme), await rpc('schedules.list', acme)]).toEqual([
    put,
    { schedules: [put], next: null },
  ]);
  expect(await rpc('schedules.delete', 'yearly', acme)).toBe(true);
  expect((await rpc('tokens.create', { task: 'echo', operation: null })).token).toMatch(/^rct_/);
});

test('options are those of REST, and a key is shared with it', async () => {
  const options = { idempotencyKey: 'shared', delay: '1h', priority: 5, sender: null };
  const { result } = await call('submit', { task: 'echo', input: { b: 1, a: 2 }, options });
  expect(result.waitsFor).toBe('delay');
  expect(await api.submit('echo', { a: 2, b: 1 }, { 'idempotency-key': 'shared' })).toBe(result.id);
  expect((await call('submit', ['echo', 3, options])).error.data.code).toBe('idempotency_mismatch');
  expect((await call('submit', ['echo', 3, { callback: { toString: 1 } }])).error.data.code).toBe('invalid_input');
  const { body } = await api.post('/v1/rpc', request('submit', ['echo'], 1), { 'idempotency-key': 'lost' });
  expect(body.error.message).toContain("the submit's options");
});

test.each([null, 'é\0\ud800', [[]]])('%j survives', async (input) => {
  const { id } = (await call('submit', ['echo', input])).result;
  expect((await call('result', [id, 30])).result).toEqual(input);
});

test.each([
  ['{"jsonrpc": "2.0", "method"', -32700, null],
  ['', -32700, null],
  ['['.repeat(50_000), -32700, null],
  ['[]', -32600, null],
  ['"text"', -32600, null],
  ['{"jsonrpc": "2.0", "method": 1}', -32600, null],
  ['{"jsonrpc": "1.0", "method": "operations.list", "id": 1}', -32600, 1],
  ['{"jsonrpc": "2.0", "method": "operations.list", "params": 1, "id": "a"}', -32600, 'a'],
  ['{"jsonrpc": "2.0", "method": "operations.list", "id": {}}', -32600, null],
  [JSON.stringify(Array(101).fill(request('list', [], 1))), -32600, null],
  ['{"jsonrpc": "2.0", "method": "constructor", "id": null}', -32601, null],
  [JSON.stringify(request('get', [], 0)), -32602, 0],
  [JSON.stringify(request('get', [1], 1)), -32602, 1],
  [JSON.stringify(request('get', { ID: 'a' }, 1)), -32602, 1],
  [JSON.stringify(request('list', [{ task: {} }], 1)), -32602, 1],
  [JSON.stringify(request('submit', ['echo', 1, { dealy: '1s' }], 1)), -32602, 1],
  ['{"jsonrpc": "2.0", "method": "operations.submit", "params": ["echo", 9007199254740993], "id": 1}', -32602, 1],
  [JSON.stringify(request('submit', ['ecko'], 1)), 404, 1],
  [JSON.stringify(request('submit', ['echo', 'a'.repeat(105_000)], 1)), 413, 1],
])('bad request %# gets its error', async (text, code, id) => {
  expect(await api.send('/v1/rpc', text)).toMatchObject({
    status: 200,
    body: { jsonrpc: '2.0', id, error: { code, data: { code: expect.any(String) } } },
  });
});

test('an id comes back digit for digit', async () => {
  const { text } = await api.send('/v1/rpc', '{"jsonrpc":"2.0","method":"operations.list","id":18446744073709551615}');
  expect(text).toContain('"id":18446744073709551615,');
});

test('a batch runs in order, answers no notification, and one bad call spoils no other', async () => {
  const batch = [
    request('submit', ['nothing'], 1),
    request('submit', ['nothing']),
    7,
    request('nope', []),
    request('list', [{ task: 'nothing' }], 2),
  ];
  const { body } = await api.post('/v1/rpc', batch);
  expect(body).toMatchObject([
    { id: 1 },
    { id: null, error: { code: -32600 } },
    { id: 2, result: { operations: [{}, { id: body[0].result.id }] } },
  ]);
  expect(await api.post('/v1/rpc', [request('list', [])])).toMatchObject({ status: 204, text: '' });
});

test('a batch of many results makes Node warn of no leak', async () => {
  const id = await api.submit('echo', 1);
  const { body } = await api.post(
    '/v1/rpc',
    Array.from({ length: 20 }, (_, n) => request('result', [id, 30], n)),
  );
  expect(body.map(({ result }) => result)).toEqual(Array(20).fill(1));
  await api.get('/healthz');
  expect(api.output.stderr).not.toContain('MaxListeners');
});

test("a batch's answer is bounded", async () => {
  const id = await api.submit('echo', 'a'.repeat(60_000));
  const batch = [1, 2, 3].map((n) => request('result', [id, 30], n));
  const { body } = await api.post('/v1/rpc', batch);
  expect(body.map(({ error }) => error?.data.code)).toEqual([undefined, undefined, 'too_large']);
});

test('a result that is sent counts as fetched, and one that is not does not', async () => {
  const id = await api.submit('fleeting');
  await api.post('/v1/rpc', request('result', [id, 30]));
  expect((await api.operation(id)).keptUntil > new Date(Date.now() + 60_000).toISOString()).toBe(true);
  expect((await call('result', [id])).result).toBe('gone soon');
  await expect.poll(async () => (await call('get', [id])).error?.code).toBe(404);
});

test("the docs' example runs", async () => {
  const { result } = JSON.parse(await runAgainst(api.url, 'sh', ['-c'], codeIn('docs/rpc.md', 'sh')[0]));
  expect((await api.result(result.id)).body.card.name).toBe('card.txt');
});

test('output and logs are the pages of REST', async () => {
  const id = await api.submit('revise');
  expect((await call('output', { id, wait: 30 })).result.output[0]).toEqual({
    position: 1,
    value: { status: 'failed' },
  });
  await api.ended(id);
  for (const [name, after] of [
    ['output', 2],
    ['logs', 0],
  ])
    expect((await call(name, [id, after])).result).toEqual(
      (await api.get(`/v1/operations/${id}/${name}?after=${after}`)).body,
    );
  for (const after of ['1', -1]) expect((await call('output', [id, after])).error.message).toContain('"after" must be');
});
