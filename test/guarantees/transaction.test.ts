import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, test as anyStore, beforeAll, expect } from 'vitest';
import { deployment, fileScope, type Server, STORE_KIND } from '../rig/deployment.js';
import { ROOT } from '../rig/process.js';
import { began, freeze, logged, newGate } from '../worker/probes.js';

const onSqlite = STORE_KIND === 'sqlite';
const onPostgres = STORE_KIND === 'postgres';
/** Redis cannot roll back, so there is only its refusal to test. */
const test = anyStore.skipIf(STORE_KIND === 'redis');
const tasks = join(ROOT, `test/guarantees/transaction-${onPostgres ? 'postgres-' : ''}tasks.ts`);
const { defer, cleanUp } = fileScope();
let server: Server;
beforeAll(async () => {
  server = await (await deployment({ tasks, defer })).serve();
});
afterAll(cleanUp);

const rowsOf = async (id: string, api = server) => (await api.run('rows', { id })).body;

test.each([
  ['commits', [1]],
  ['throws-once', [2]],
  ['nests', [1, 10]],
  ['forgets-await', [1]],
  ['tries-again', [1]],
  ...(onSqlite ? [['leaves-iterator', [1]]] : []),
  ...(onPostgres ? ['leaves-query', 'calls-back'].map((name) => [name, [1, 10]]) : []),
])('a handler that %s has its writes committed once, with its result', async (task, rows) => {
  const id = await server.submit(task);
  expect((await server.result(id)).body).toBe('done');
  expect(await rowsOf(id)).toEqual(rows);
});

test.each([
  ['refuses', 'refused', 'No.'],
  ['misses-schema', 'invalid_output', ''],
  ['returns-bigint', 'invalid_output', ''],
  ...(onSqlite ? ['is-async', 'returns-promise'].map((name) => [name, 'handler_error', 'must be synchronous']) : []),
  ...(onPostgres
    ? ['releases', 'hides-commit', 'queues-behind-rollback'].map((name) => [name, 'handler_error', 'Leave COMMIT'])
    : []),
  ['commits-itself', 'handler_error', 'Leave COMMIT'],
  ['commits-and-begins', 'handler_error', 'Leave COMMIT'],
  ['rolls-back-and-begins', 'handler_error', 'Leave COMMIT'],
  ['rolls-back-and-writes', 'handler_error', 'Leave COMMIT'],
  ['closes', 'handler_error', 'Leave COMMIT'],
  ['forgets-rollback', 'refused', 'No.'],
  ['forgets-and-throws', 'refused', 'No.'],
])('a handler that %s fails at once with %s, and writes nothing', async (task, code, text) => {
  const id = await server.submit(task);
  expect(await server.ended(id)).toMatchObject({ attempt: 1, error: { code, message: expect.stringContaining(text) } });
  expect(await rowsOf(id)).toEqual([]);
});

test('a file is served if the transaction commits, and removed if it does not', async () => {
  const stored = () => readdirSync(server.files, { recursive: true }).join('\n');
  const link = (await server.run('with-file', {})).body;
  const download = (url: string) => server.get(new URL(url, `${server.url}/v1/operations/id/result`).href);
  expect((await download(link.url)).text).toBe('paid');

  const id = await server.submit('with-file', { fails: true });
  const { url } = await logged(server, 'stored', id);
  expect((await server.ended(id)).error.code).toBe('refused');
  expect((await download(url)).status).toBe(404);
  expect(stored()).toContain(link.url.split('/').at(-2));
  await expect.poll(stored).not.toContain(url.split('/').at(-2));
});

test('a canceled attempt writes nothing', async () => {
  const { gate, open } = newGate();
  const id = await server.submit('gated', { gate });
  await began(server, id);
  await server.post(`/v1/operations/${id}/cancel`);
  open('1');
  await expect.poll(() => existsSync(`${gate}-tried`)).toBe(true);
  expect((await server.operation(id)).status).toBe('canceled');
  expect(await rowsOf(id)).toEqual([]);
});

test('a superseded attempt writes nothing, though its frozen worker never told it to stop', async () => {
  const site = await deployment({ tasks });
  const [api, frozen] = await Promise.all([site.serve('--workers', '0'), site.work('--lease', '2s')]);
  const { gate, open } = newGate();
  const id = await api.submit('gated', { gate });
  await began(frozen, id);

  await freeze(frozen, api, 'commits');
  await began(await site.work(), id, 2);
  open('1');
  // A frozen worker passes on none of its handlers' log.
  await expect.poll(() => existsSync(`${gate}-tried`)).toBe(true);
  open('2');
  expect((await api.result(id)).body).toEqual({ attempt: 2 });
  expect(await rowsOf(id, api)).toEqual([2]);
});

anyStore.runIf(onSqlite)(
  'a transaction is stopped after a third of the lease, and submits and bystanders survive it',
  async () => {
    const api = await (await deployment({ tasks })).serve('--lease', '4s');
    const { gate, open } = newGate();
    const bystander = await api.submit('bystander', { gate });
    await began(api, bystander);
    const id = await api.submit('spins');
    await api.printed(/spinning/);

    const meanwhile = await api.submit('commits');
    expect((await api.ended(id)).error).toMatchObject({ code: 'timeout', message: expect.stringContaining('a third') });
    open();
    expect((await api.ended(bystander)).status).toBe('succeeded');
    expect((await api.result(meanwhile)).body).toBe('done');
    expect(await rowsOf(id, api)).toEqual([]);
  },
);

anyStore.runIf(onPostgres)(
  'an open transaction outlasts its lease, holds nobody up, and loses to a cancel',
  async () => {
    const api = await (await deployment({ tasks })).serve('--lease', '2s');
    const { gate, open } = newGate();
    const [kept, canceled] = [await api.submit('stays-open', { gate }), await api.submit('stays-open', { gate })];
    await Promise.all([began(api, kept), began(api, canceled)]);
    expect((await api.post(`/v1/operations/${canceled}/cancel`)).body.status).toBe('canceled');
    const later = await api.post('/v1/tasks/commits', {}, { 'raincheck-delay': '3s' });
    expect((await api.result(later.body.id)).body).toBe('done');
    open();
    expect((await api.result(kept)).body).toEqual({ attempt: 1 });
    await logged(api, 'tried', canceled);
    expect([await rowsOf(kept, api), await rowsOf(canceled, api)]).toEqual([[1], []]);
  },
);

anyStore.skipIf(onPostgres)('a store that is not SQL refuses it, and says what to use', async () => {
  const api = onSqlite ? await (await deployment({ tasks })).serve('--store', 'memory:') : server;
  const { attempt, error } = await api.ended(await api.submit('commits'));
  expect([attempt, error.message]).toEqual([1, expect.stringContaining('needs a SQL store')]);
});
