import { afterAll, beforeAll, expect, test } from 'vitest';
import { KEYS, keyOf } from '../guarantees/guarantee-site.js';
import { fileScope, type Server } from '../rig/deployment.js';
import { inTurn, orderSite, type Site, upTo } from './order-site.js';

const { defer, cleanUp } = fileScope();
let site: Site;
let acme: ReturnType<Server['as']>;
let globex: typeof acme;
let admin: typeof acme;

beforeAll(async () => {
  site = await orderSite({ defer, env: { ...KEYS, TICKS: '* * * * * *' } });
  // Two slots each, so that three attempts at once need both workers.
  const [one, other] = await Promise.all([site.serve('--concurrency', '2'), site.serve('--concurrency', '2')]);
  [acme, globex, admin] = [one.as(keyOf('acme')), other.as(keyOf('globex')), one.as(keyOf('admin'))];
});
afterAll(cleanUp);

/** The order in which operations start, if all are queued before the task's one slot comes free. */
async function startOrderOf(submit: () => Promise<string[]>) {
  const gate = site.newLatch();
  await site.started([await admin.submit('single', { gate: gate.path })]);
  const ids = await submit();
  gate.open();
  await inTurn(ids, admin.ended);
  return site.startOrder(ids);
}

test('higher priorities start first, and equal ones first in, first out', async () => {
  const priorities = [0, -100, 0, 100, 5, 0, 100, -1, 0, 0];
  const order = await startOrderOf(() =>
    inTurn(priorities, (priority, label) => acme.submit('single', { label }, { 'raincheck-priority': `${priority}` })),
  );
  expect(order).toEqual([3, 6, 4, 0, 2, 5, 8, 9, 7, 1]);
});

test('tenants take turns, whatever the backlog or priority of one', async () => {
  const order = await startOrderOf(async () => [
    ...(await inTurn(upTo(12), () => acme.submit('single', { label: 'acme' }, { 'raincheck-priority': '100' }))),
    ...(await inTurn(upTo(2), () => globex.submit('single', { label: 'globex' }))),
  ]);
  // Each worker may go round by itself, so with two of them a tenant can get two turns running.
  expect(order.lastIndexOf('globex')).toBeLessThan(6);
});

test('a delayed operation waits out its delay, and then joins the back of the queue', async () => {
  const parked = await acme.submit('single', {}, { 'raincheck-delay': '1h' });
  const { createdAt, startedAt } = await acme.ended(await acme.submit('single', {}, { 'raincheck-delay': '300ms' }));
  expect(Date.parse(startedAt) - Date.parse(createdAt)).toBeGreaterThanOrEqual(300);

  const order = await startOrderOf(async () => {
    const delayed = await acme.submit('single', { label: 'delayed' }, { 'raincheck-delay': '2s' });
    const prompt = await acme.submit('single', { label: 'prompt' });
    await expect.poll(async () => (await acme.operation(delayed)).waitsFor).toBeUndefined();
    return [delayed, prompt];
  });
  expect(order).toEqual(['prompt', 'delayed']);
  expect(await acme.operation(parked)).toMatchObject({ status: 'queued', waitsFor: 'delay' });
});

test('maxRunning holds across workers and tenants, and leaves the spare slot to other tasks', async () => {
  const gate = site.newLatch();
  const ids = await inTurn(upTo(12), (n) => (n % 2 ? acme : globex).submit('triple', { gate: gate.path, ms: 15 }));
  await site.started(ids, 3);
  expect(new Set(site.starts(ids).map(({ worker }) => worker)).size).toBe(2);
  expect((await acme.run('single')).status).toBe(200);
  gate.open();
  await inTurn(ids, admin.ended);
  expect(site.mostAtOnce(ids)).toBe(3);
});

test('rateLimit holds in every span, across workers and tenants, and counts retries', async () => {
  const ids = await Promise.all(upTo(8).map((n) => (n % 2 ? acme : globex).submit('metered', { throws: +(n < 3) })));
  await inTurn(ids, admin.ended);
  const attempts = (await inTurn(ids, admin.attempts)).flat();
  const times = attempts.map(({ startedAt }) => Date.parse(startedAt)).sort((a, b) => a - b);
  expect(times).toHaveLength(10);
  expect(Math.min(...times.slice(3).map((time, index) => time - times[index]))).toBeGreaterThanOrEqual(400);
});

test('maxQueued is for each tenant, holds against a burst, and spares a repeat', async () => {
  const submit = (caller: typeof acme, key: number) =>
    caller.post('/v1/tasks/bounded', {}, { 'raincheck-delay': '1h', 'idempotency-key': `${key}` });
  const answers = await Promise.all(upTo(8).map((key) => submit(acme, key)));
  expect(answers.map(({ body }) => body.code ?? body.status).sort()).toEqual([
    ...Array(6).fill('queue_full'),
    'queued',
    'queued',
  ]);
  expect((await submit(globex, 1)).status).toBe(202);

  const [taken, refused] = [202, 429].map((wanted) => answers.findIndex(({ status }) => status === wanted));
  expect((await submit(acme, taken + 1)).body.id).toBe(answers[taken].body.id);
  await acme.post(`/v1/operations/${answers[taken].body.id}/cancel`);
  expect((await submit(acme, refused + 1)).status).toBe(202);
});

test("a tenant's stream is its own", async () => {
  for (const [label, caller] of [acme, globex].entries()) {
    await caller.run('text', { key: 'lobby', label });
    expect((await caller.get('/v1/streams/room/lobby')).body.outcomes).toMatchObject([{ position: 1, result: label }]);
  }
});

test('a schedule makes one operation a tick, though two servers keep it', async () => {
  const ticks = async () => (await admin.get('/v1/operations?task=tick&limit=1000')).body.operations;
  await expect.poll(async () => (await ticks()).length).toBeGreaterThanOrEqual(8);
  const operations = await ticks();
  // One for each second spanned, and room for each server's first tick to have been stored late.
  const seconds = operations.map(({ createdAt }) => Math.floor(Date.parse(createdAt) / 1000));
  expect(operations.length).toBeLessThanOrEqual(seconds[0] - seconds.at(-1) + 1 + 2);
  expect((await admin.result(operations[0].id)).body).toBe('tock');
});
