import { describe, expect, test } from 'vitest';
import { endedId, sharedServer } from './shared-server.js';

const api = sharedServer();
const keyed = (key: string) => ({ 'idempotency-key': key });

describe('Idempotency-Key', () => {
  test('submits that race are one operation, run once', async () => {
    const ids = await Promise.all(Array.from({ length: 30 }, () => api.submit('echo', 1, keyed('race'))));
    expect(new Set(ids).size).toBe(1);
    expect(await api.ended(ids[0])).toMatchObject({ status: 'succeeded', attempt: 1 });
  });

  test('a repeat of an ended operation says running, and to ask again at once', async () => {
    await api.run('refuse', {}, keyed('ended'));
    const { status, headers, body } = await api.post('/v1/tasks/refuse', {}, keyed('ended'));
    expect([status, headers.get('retry-after'), body.status]).toEqual([202, '0', 'running']);
    expect([body.error, body.finishedAt]).toEqual([undefined, undefined]);
    expect(await api.operation(body.id)).toMatchObject({ status: 'failed', attempt: 1 });
  });

  test.each(['plain', 'with space', `a"b\\c`, "'; DROP--", '../%00', 'clé', 'k'.repeat(255)])(
    'key %# is the same bare or quoted',
    async (key) => {
      expect(await api.submit('echo', 1, keyed(JSON.stringify(key)))).toBe(await api.submit('echo', 1, keyed(key)));
    },
  );

  test('the layout of the JSON does not matter, but its value does', async () => {
    const id = await api.submit('echo', { a: 1, b: 2 }, keyed('layout'));
    expect((await api.send('/v1/tasks/echo', '{ "b": 2.0,\r\n"a": 1 }', keyed('layout'))).body.id).toBe(id);
    const { body } = await api.post('/v1/tasks/echo', { a: 1, b: 3 }, keyed('layout'));
    expect(body).toMatchObject({ status: 422, code: 'idempotency_mismatch' });
  });

  test('a key belongs to one task', async () => {
    expect(await api.submit('echo', 1, keyed('task'))).not.toBe(await api.submit('nothing', 1, keyed('task')));
  });

  test('a key outlives its operation', async () => {
    const id = await endedId(api, 'echo', 1, keyed('deleted'));
    await api.request('DELETE', `/v1/operations/${id}`);
    const { body } = await api.post('/v1/tasks/echo', 1, keyed('deleted'));
    expect(body).toMatchObject({ status: 409, code: 'already_processed' });
  });

  test('a refused submit does not use its key up', async () => {
    expect((await api.post('/v1/tasks/add', {}, keyed('refused'))).status).toBe(400);
    expect((await api.run('add', { a: 1, b: 1 }, keyed('refused'))).body).toEqual({ sum: 2 });
  });
});

describe('derived ids', () => {
  test('equal identities share an operation and its result', async () => {
    const id = await api.submit('derived', { key: { a: 1, b: 2 }, note: 'first' });
    const { headers, body } = await api.run('derived', { key: { b: 2, a: 1 }, note: 'second' });
    expect([headers.get('raincheck-operation'), body]).toEqual([id, { note: 'first', attempt: 1 }]);
    expect(await api.submit('derived', { key: { a: 1, b: 3 } })).not.toBe(id);
  });

  test('a new submit runs a failed one again, but a known key does not', async () => {
    const input = { key: 'again', failFirst: true };
    expect((await api.run('derived', input, keyed('first'))).status).toBe(424);
    expect((await api.run('derived', input, keyed('first'))).status).toBe(424);
    expect((await api.run('derived', input)).body).toEqual({ attempt: 2 });
  });

  test('a deleted one is run afresh under the same id', async () => {
    const id = await endedId(api, 'derived', { key: 'deleted', note: 'old' });
    await api.request('DELETE', `/v1/operations/${id}`);
    expect(await api.submit('derived', { key: 'deleted', note: 'new' })).toBe(id);
    expect((await api.result(id)).body.note).toBe('new');
  });
});
