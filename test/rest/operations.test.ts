import { expect, test } from 'vitest';
import { newGate, sharedServer } from './shared-server.js';

const api = sharedServer();

test('a submit says where to look, and the result follows', async () => {
  const { status, headers, body } = await api.post('/v1/tasks/add', { a: 1, b: 2 });
  const url = `${api.url}/v1/operations/${body.id}`;
  expect(status).toBe(202);
  expect(Object.fromEntries(headers)).toMatchObject({
    'operation-location': url,
    location: `${url}/result`,
    'retry-after': '1',
    'raincheck-operation': body.id,
  });
  expect((await api.result(body.id)).body).toEqual({ sum: 3 });
  const ended = await api.get(url);
  expect(ended.headers.has('retry-after')).toBe(false);
  expect(ended.body).toMatchObject({ task: 'add', status: 'succeeded', attempt: 1, resourceLocation: `${url}/result` });
  expect(Date.parse(ended.body.keptUntil) - Date.parse(ended.body.finishedAt)).toBe(7 * 86_400_000);
  expect(await api.attempts(body.id)).toEqual([
    { attempt: 1, worker: expect.any(String), startedAt: ended.body.startedAt, finishedAt: ended.body.finishedAt },
  ]);
});

test('a running operation shows progress, has no result, and is deleted only once canceled', async () => {
  const id = await api.submit('gated', newGate(api));
  const path = `/v1/operations/${id}`;
  await expect.poll(() => api.operation(id)).toMatchObject({ status: 'running', progress: { done: 1, total: 2 } });
  const pending = await api.get(`${path}/result`);
  expect(pending).toMatchObject({ status: 202, body: { id, status: 'running' } });
  expect(pending.headers.has('retry-after')).toBe(true);

  const refused = await api.request('DELETE', path);
  expect(refused).toMatchObject({ status: 409, body: { code: 'conflict' } });
  expect(refused.headers.get('raincheck-operation')).toBe(id);
  expect((await api.request('POST', `${path}/cancel`)).body.status).toBe('canceled');
  expect(await api.result(id)).toMatchObject({ status: 424, body: { error: { code: 'canceled' } } });
  expect((await api.request('DELETE', path)).status).toBe(204);
  expect((await api.get(path)).status).toBe(404);
});

test('a cancel that comes too late changes nothing', async () => {
  const id = await api.submit('echo', 1);
  const ended = await api.ended(id);
  expect((await api.post(`/v1/operations/${id}/cancel`)).body).toEqual(ended);
});

test("a failure is a problem that carries the operation's own error", async () => {
  const { status, headers, body } = await api.run('refuse', { code: 'no_site', message: 'No such site.' });
  expect(status).toBe(424);
  expect(headers.get('content-type')).toMatch(/^application\/problem\+json/);
  expect(body).toMatchObject({ code: 'operation_failed', error: { code: 'no_site', message: 'No such site.' } });
});

test.each(['00000000-0000-7000-8000-000000000000', 'nope', '%00', '%0D%0A', '%zz', '%F0%9F%98%80', 'x'.repeat(5000)])(
  'unknown id %# is a 404 on every route, even to one who would wait',
  async (id) => {
    for (const route of ['GET ', 'GET /result', 'GET /attempts', 'POST /cancel', 'POST /retry', 'DELETE ']) {
      const [method, rest] = route.split(' ');
      const { status, headers, body } = await api.request(method, `/v1/operations/${id}${rest}`, { prefer: 'wait=60' });
      expect([status, body.status, headers.get('raincheck-operation')], route).toEqual([404, 404, null]);
    }
  },
);

test('the list pages newest first, and filters', async () => {
  const ids: string[] = [];
  for (let count = 0; count < 5; count++) ids.unshift(await api.submit('nothing'));
  await Promise.all(ids.map(api.ended));
  const pages: string[][] = [];
  for (let cursor = ''; cursor !== null; ) {
    const { body } = await api.get(`/v1/operations?task=nothing&status=succeeded&limit=2&cursor=${cursor}`);
    pages.push(body.operations.map(({ id }) => id));
    cursor = body.next;
  }
  expect(pages).toEqual([ids.slice(0, 2), ids.slice(2, 4), ids.slice(4)]);
  expect((await api.get('/v1/operations?task=nothing&status=failed')).body).toEqual({ operations: [], next: null });
});

test.each([
  ['status=cancelled', 400, 'Did you mean "canceled"?'],
  ['stauts=failed', 400, 'Did you mean "status"?'],
  ['task=ecoh', 404, 'Did you mean "echo"?'],
  ['limit=0', 400, 'from 1 to'],
  ['limit=ten', 400, 'whole number'],
  ['limit=1&limit=2', 400, 'only once'],
  ['cursor=abc', 400, 'not a cursor'],
])('the list refuses %s', async (query, status, detail) => {
  const { body } = await api.get(`/v1/operations?${query}`);
  expect(body).toMatchObject({ status, detail: expect.stringContaining(detail) });
});

test.each(['/healthz', '/readyz'])('%s answers', async (path) => {
  expect((await api.get(path)).status).toBe(200);
});

test('a delete that says what it saw spares an operation that has changed', async () => {
  const id = await api.submit('refuse');
  const remove = async (seen) =>
    (await api.request('DELETE', `/v1/operations/${id}?${new URLSearchParams(seen)}`)).status;
  const first = await api.ended(id);
  await api.post(`/v1/operations/${id}/retry`);
  const { status, finishedAt } = await api.ended(id);
  expect(await remove({ status, finishedAt: first.finishedAt })).toBe(409);
  expect([await remove({ status: 'succeeded' }), await remove({ state: status })]).toEqual([409, 400]);
  expect(await remove({ status, finishedAt })).toBe(204);
});
