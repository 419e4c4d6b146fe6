import { randomUUID } from 'node:crypto';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { fileScope, type Server } from '../rig/deployment.js';
import { inTurn, orderSite, type Site, upTo } from './order-site.js';

const { defer, cleanUp } = fileScope();
let site: Site;
/** It has no workers, so it learns every outcome from the store. */
let gateway: Server;

beforeAll(async () => {
  site = await orderSite({ defer });
  [gateway] = await Promise.all([site.serve('--workers', '0'), site.work(), site.work()]);
});
afterAll(cleanUp);

const WAIT = { prefer: 'wait=40' };
const pathOf = (stream: string, key: string) => `/v1/streams/${stream}/${encodeURIComponent(key)}`;
const page = async (path: string, headers?) => (await gateway.get(path, headers)).body;
const submitAll = (task: string, key: string, inputs: object[]) =>
  inTurn(inputs, (input, index) => gateway.submit(task, { key, label: index + 1, ...input }));
const shown = (outcomes) => outcomes.map(({ position, result, error }) => [position, error?.code ?? result]);

/** Follows the cursor, as a reader would, as far as a position. */
async function follow(path: string, last: number, after = 0) {
  if (after >= last) return [];
  const { outcomes, next } = await page(`${path}?after=${after}`, WAIT);
  return [...shown(outcomes), ...(await follow(path, last, next))];
}

test('serial keys run one at a time and in order, through retries and crashes, on several workers', async () => {
  const scripts = [
    [{}, { throws: 2 }, { ms: 20 }, { crashes: 2 }, {}, { throws: 1 }, {}],
    [{ throws: 1 }, { ms: 30 }, { crashes: 1 }, {}, { ms: 10 }, {}, {}],
    upTo(7).map(() => ({ ms: 15 })),
  ];
  await Promise.all(
    scripts.map(async (script) => {
      const key = randomUUID();
      const ids = await submitAll('serial', key, script);
      expect(await follow(pathOf('serial', key), 7)).toEqual(upTo(7).map((n) => [n, n]));
      const order = site.startOrder(ids);
      expect(order).toEqual(order.toSorted());
      // A crash cuts its neighbours short before they record their ends, so overlap is read from the store's history.
      const attempts = (await inTurn(ids, gateway.attempts)).flat();
      const times = attempts.flatMap(({ startedAt, finishedAt }) => [startedAt, finishedAt]);
      expect(times).toEqual(times.toSorted());
    }),
  );
});

test('a serial key waits out a lost worker, and then goes on from the same operation', async () => {
  const own = await orderSite();
  const [server, dying] = await Promise.all([own.serve('--workers', '0'), own.work('--lease', '2s')]);
  const gate = own.newLatch();
  const ids = await inTurn(upTo(3), (label) => server.submit('serial', { key: 'k', label, gate: gate.path }));
  await own.started(ids, 1);
  await Promise.all([dying.stop('SIGKILL'), own.work()]);
  gate.open();
  await server.ended(ids[2]);
  expect(own.startOrder(ids)).toEqual([1, 1, 2, 3]);
});

test('neither priority, delay nor a cancel lets an operation pass the head of its key, and other keys go on', async () => {
  const [key, gate] = [randomUUID(), site.newLatch()];
  const head = await gateway.submit('serial', { key, label: 1, gate: gate.path });
  const delayed = await gateway.submit('serial', { key, label: 2 }, { 'raincheck-delay': '500ms' });
  const urgent = await gateway.submit('serial', { key, label: 3 }, { 'raincheck-priority': '100' });
  await site.started([head]);
  await gateway.post(`/v1/operations/${head}/cancel`);
  expect((await gateway.run('serial', { key: randomUUID(), label: 'other' })).body).toBe('other');
  expect(await gateway.operation(urgent)).toMatchObject({ status: 'queued', waitsFor: 'stream', position: 3 });

  gate.open();
  await gateway.ended(urgent);
  expect(site.startOrder([head, delayed, urgent])).toEqual([1, 2, 3]);
  expect(site.mostAtOnce([head, delayed, urgent])).toBe(1);
});

test('the tasks of a results stream run side by side, and a waiting reader gets them in submit order', async () => {
  const [key, gate] = [randomUUID(), site.newLatch()];
  const path = pathOf('room', key);
  const reading = page(path, WAIT);
  await gateway.submit('photo', { key, label: 1, gate: gate.path });
  for (const [index, task] of ['text', 'photo', 'text'].entries()) await gateway.run(task, { key, label: index + 2 });
  expect(await page(path, { prefer: 'wait=0.2' })).toEqual({ outcomes: [], next: 0 });

  gate.open();
  expect(shown((await reading).outcomes)).toEqual(upTo(4).map((n) => [n, n]));
  expect(await page(`${path}?after=1&limit=2`)).toMatchObject({ outcomes: [{ result: 2 }, { result: 3 }], next: 3 });
  expect(await page(`${path}?after=4`)).toEqual({ outcomes: [], next: 4 });
});

test('by default a failure is shown in its place for good, and its retry joins the tail', async () => {
  const [key, cure] = [randomUUID(), site.newLatch()];
  const [failed] = await submitAll('lenient', key, [{ cure: cure.path }, {}]);
  const before = await follow(pathOf('lenient', key), 2);
  expect(before).toEqual([
    [1, 'handler_error'],
    [2, 2],
  ]);
  cure.open();
  await gateway.post(`/v1/operations/${failed}/retry`);
  expect(await follow(pathOf('lenient', key), 3)).toEqual([...before, [3, 1]]);
});

test('with onFailure block, a key and its readers wait until the dead letter is retried or deleted', async () => {
  const [key, cure] = [randomUUID(), site.newLatch()];
  const path = pathOf('strict', key);
  const ids = await submitAll('strict', key, [{ cure: cure.path }, {}, { throws: 1 }, {}]);
  await gateway.ended(ids[0]);
  expect(await page(path, { prefer: 'wait=0.2' })).toEqual({ outcomes: [], next: 0 });
  expect(site.startOrder(ids)).toEqual([1]);

  cure.open();
  await gateway.post(`/v1/operations/${ids[0]}/retry`);
  await gateway.ended(ids[2]);
  expect(await page(path)).toMatchObject({ outcomes: [{ result: 1 }, { result: 2 }], next: 2 });

  await gateway.request('DELETE', `/v1/operations/${ids[2]}`);
  await gateway.ended(ids[3]);
  expect(await page(`${path}?after=2`)).toMatchObject({ outcomes: [{ position: 4 }], skipped: [{ from: 3, to: 3 }] });
  expect(site.startOrder(ids)).toEqual([1, 1, 2, 3, 4]);
});

test('in a results stream a blocking failure holds only the readers, and a purge wakes them', async () => {
  const key = randomUUID();
  expect((await gateway.run('photo', { key, throws: 1 })).status).toBe(424);
  expect((await gateway.run('text', { key, label: 2 })).body).toBe(2);
  const reading = page(pathOf('room', key), WAIT);
  expect((await gateway.post('/v1/dead-letters/purge', { task: 'photo' })).body).toEqual({ count: 1 });
  expect(await reading).toMatchObject({ outcomes: [{ position: 2 }], next: 2, skipped: [{ from: 1, to: 1 }] });
});

test('deleted positions are reported as skipped, and never given again', async () => {
  const key = randomUUID();
  const ids = await submitAll('text', key, [{}, {}, {}, {}, {}]);
  await inTurn(ids, gateway.ended);
  for (const id of ids.toSpliced(2, 1)) await gateway.request('DELETE', `/v1/operations/${id}`);
  expect(await page(pathOf('room', key))).toEqual({
    outcomes: [{ position: 3, id: ids[2], status: 'succeeded', result: 3 }],
    next: 5,
    skipped: [
      { from: 1, to: 2 },
      { from: 4, to: 5 },
    ],
  });
  expect((await gateway.operation(await gateway.submit('text', { key }))).position).toBe(6);
});

test('odd keys each have a stream of their own', async () => {
  const keys = ['a', 'A', 'a ', 'a/', '/a', 'a//b', 'a%2Fb', 'a/b', '100%', '?#&+;', '{a}:*', `'"\\`, 'a\0', '\n'];
  keys.push('é', 'e\u0301', '🙂', '__proto__', '語'.repeat(255));
  await Promise.all(keys.map((key) => gateway.run('text', { key, label: key })));
  for (const key of keys) expect(shown((await page(pathOf('room', key))).outcomes)).toEqual([[1, key]]);
});

test('keys that a URL cannot spell still order their work, each by itself', async () => {
  for (const key of ['.', '..', '\ud83d', '\ud83e', '\ufffd']) {
    const ended = await inTurn(await submitAll('serial', key, [{}, {}]), gateway.ended);
    expect(ended).toMatchObject([1, 2].map((position) => ({ position, status: 'succeeded' })));
  }
});

test.each([
  ['/v1/streams/rom/a', 404, /Did you mean "room"/],
  ['/v1/streams/room/a?after=-1', 400, /"after" must be/],
  ['/v1/streams/room/a?cursor=1', 400, /no query parameter "cursor"/],
])('a read of %s is refused', async (path, status, detail) => {
  expect(await gateway.get(path)).toMatchObject({ status, body: { detail: expect.stringMatching(detail) } });
});

test.each([
  ['identified', {}, /identity of task "identified" failed on this input/],
  ['identified', { site: {} }, /returned nothing/],
  ['keyed', {}, /order.key of task "keyed" failed on this input/],
  ['keyed', { site: { host: '' } }, /order.key of task "keyed" .* must be text/],
])('task %s refuses %j, and stores nothing', async (task, input, detail) => {
  const answer = await gateway.post(`/v1/tasks/${task}`, input);
  expect(answer).toMatchObject({ status: 400, body: { detail: expect.stringMatching(detail) } });
  expect((await gateway.get(`/v1/operations?task=${task}`)).body.operations).toEqual([]);
});
