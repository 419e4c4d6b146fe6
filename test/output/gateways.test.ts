import { expect, test } from 'vitest';
import { startService } from '../languages/service.js';
import { deployment, STORE_KIND } from '../rig/deployment.js';
import { ROOT } from '../rig/process.js';
import { forSuite } from '../rig/suite.js';
import { newGate } from '../worker/probes.js';
import { openEvents, outputIn } from './reader.js';

const TASKS = `${ROOT}/test/output/tasks.ts`;
const [ADMIN_KEY, ACME_KEY, OTHER_KEY] = ['admin', 'acme', 'other'].map((name) => name.repeat(8));
const ACME = { authorization: `Bearer ${ACME_KEY}` };
const WAIT = { prefer: 'wait=30' };

/** The worker is in another process than the gateway that is read. */
const site = forSuite(async (defer) => {
  const service = await startService({ defer });
  const env = {
    SERVICE_URL: service.url,
    RAINCHECK_ADMIN_KEY: ADMIN_KEY,
    RAINCHECK_KEYS: `acme:${ACME_KEY},other:${OTHER_KEY}`,
    RAINCHECK_POLL_LIMIT: '1',
    RAINCHECK_LOG_LEVEL: 'warn',
  };
  const { serve } = await deployment({ tasks: TASKS, env, defer });
  const [far, near] = await Promise.all([serve('--workers', '0'), serve('--workers', '1')]);
  return { service, far, near, acme: far.as(ACME_KEY), admin: far.as(ADMIN_KEY) };
});

const pathOf = (id: string, rest: string) => `/v1/operations/${id}/${rest}`;

async function finished(task: string, input?: unknown) {
  const id = await site.acme.submit(task, input);
  const operation = await site.acme.ended(id);
  const { output } = (await site.acme.get(pathOf(id, 'output'))).body;
  const { logs } = (await site.admin.get(pathOf(id, 'logs'))).body;
  return { ...operation, logs, values: output.map(({ value }) => value) };
}

test('/output waits for values, and says when there are no more', async () => {
  const { acme } = site;
  const { gate, open } = newGate();
  const id = await acme.submit('gated', { gate });
  const read = async (after, headers = WAIT) => (await acme.get(pathOf(id, `output?after=${after}`), headers)).body;
  expect(await read(0)).toEqual({ output: [{ position: 1, value: 'first' }], next: 1, done: false });
  expect(await read(1, { prefer: 'wait=0.05' })).toEqual({ output: [], next: 1, done: false });
  const waiting = read(1);
  open();
  expect(await waiting).toMatchObject({ output: [{ position: 2, value: { second: true } }], next: 2 });
  expect(await read(2)).toEqual({ output: [], next: 2, done: true });
  for (const after of ['-1', 'x']) expect((await read(after)).code).toBe('invalid_input');
});

test('/events resumes on another gateway, and ends with the status', async () => {
  const { gate, open } = newGate();
  const id = await site.acme.submit('gated', { gate });
  const first = await (await openEvents(site.far, id, { headers: ACME })).until(
    (events) => outputIn(events).length > 0,
  );
  expect([first[0].event, outputIn(first)]).toEqual(['status', [['output', 'first']]]);
  const resume = (events) => openEvents(site.near, id, { headers: { ...ACME, 'last-event-id': events.at(-1).id } });
  const resumed = await resume(first);
  open();
  const second = await resumed.until();
  expect([outputIn(second), second.at(-1).data.status]).toEqual([[['output', { second: true }]], 'succeeded']);
  expect((await resume(second)).status).toBe(204);

  const eventsOf = async (query) =>
    (await (await openEvents(site.far, id, { headers: ACME, query })).until()).map(({ event }) => event);
  expect(await eventsOf('')).toEqual(['output', 'output', 'status']);
  expect(await eventsOf('?after=1')).toEqual(['output', 'status']);
  expect(await eventsOf('?output=false')).toEqual(['status']);
});

test('a reader who waits is not held to the poll limit, and one who polls is', async () => {
  const { id } = await finished('counts', { count: 600 });
  const statuses = new Set();
  for (let after = 500; after < 600; after++) {
    const { status, body } = await site.acme.get(pathOf(id, `output?after=${after}`), WAIT);
    expect([status, body.output[0].position, body.output[0].value.n]).toEqual([200, after + 1, after]);
  }
  while (!statuses.has(429)) statuses.add((await site.acme.get(pathOf(id, 'output?after=600'), WAIT)).status);
});

test('a reader who takes nothing holds up no other, and later gets everything', async () => {
  const id = await site.acme.submit('counts', { count: 3000, length: 5000 });
  const [slow, quick] = [
    await openEvents(site.far, id, { headers: ACME }),
    await openEvents(site.far, id, { headers: ACME }),
  ];
  const all = Array.from({ length: 3000 }, (_, n) => n);
  for (const reader of [quick, slow]) expect(outputIn(await reader.until()).map(([, { n }]) => n)).toEqual(all);
});

test('a token reads its own output, and only an admin follows the logs', async () => {
  const { acme, admin, far } = site;
  const { gate, open } = newGate();
  const [id, another] = [await acme.submit('gated', { gate }), await acme.submit('counts', { count: 1 })];
  const browser = far.as((await acme.post('/v1/tokens', { operation: id })).body.token);
  expect((await browser.get(pathOf(id, 'output'), WAIT)).body.next).toBe(1);
  expect((await browser.get(pathOf(another, 'output'))).status).toBeGreaterThanOrEqual(403);
  expect((await far.as(OTHER_KEY).get(pathOf(id, 'output'))).status).toBe(404);
  for (const caller of [acme, browser]) expect((await caller.get(pathOf(id, 'logs'))).status).toBe(403);

  const read = async (after) => (await admin.get(pathOf(id, `logs?after=${after}`), WAIT)).body;
  const line = { time: expect.any(String), level: 'info', attempt: 1, fields: {} };
  expect(await read(0)).toEqual({ logs: [{ ...line, message: 'waiting' }], next: 1, done: false });
  const waiting = read(1);
  open();
  expect((await waiting).logs).toEqual([{ ...line, message: 'opened' }]);
  expect(await read(2)).toEqual({ logs: [], next: 2, done: true });
});

test('the library follows output and reads logs, even from inside a handler', async () => {
  const { gate, open } = newGate();
  const id = await site.acme.submit('relays', { gate });
  const { output } = (await site.acme.get(pathOf(id, 'output'), WAIT)).body;
  expect(output[0].value).toEqual({ type: 'output', position: 1, value: 'first' });
  open();
  expect((await site.acme.result(id)).body).toEqual(['waiting', 'opened']);
});

test.skipIf(STORE_KIND === 'redis')("output and logs are stored before a transaction's commit", async () => {
  const before = { status: 'succeeded', values: ['before'], logs: [{ message: 'before' }] };
  expect(await finished('transacts', {})).toMatchObject(before);
  expect(await finished('transacts', { inside: true })).toMatchObject(
    STORE_KIND === 'sqlite'
      ? { error: { message: expect.stringContaining('Emit before the call') } }
      : { values: ['before', 'inside'] },
  );
});

test('command() and http() emit', async () => {
  const remark = { fields: { line: 'a remark' } };
  expect(await finished('program')).toMatchObject({ status: 'succeeded', values: ['a', null], logs: [remark] });
  site.service.will((response) =>
    response
      .writeHead(200, { 'content-type': 'application/x-ndjson' })
      .end('{"output":"a"}\n{"output":"b","result":null}\n{"output":null,"result":null}\n'),
  );
  expect(await finished('service')).toMatchObject({ status: 'succeeded', values: ['a', 'b'] });
});

test.each([
  ['exits', 'worker_lost', 'line 5000'],
  ['blocks', 'timeout', 'line 3'],
])('the last lines of a handler that %s are kept', async (task, code, message) => {
  const { error, attempt, logs } = await finished(task);
  expect([error.code, logs.at(-1)]).toMatchObject([code, { attempt, message }]);
});

test('when a worker is killed mid-stream, only the unfinished step is withdrawn', async () => {
  const { serve, work } = await deployment({ tasks: TASKS });
  const [gateway, worker] = await Promise.all([serve('--workers', '0'), work('--workers', '1', '--lease', '1s')]);
  const id = await gateway.submit('story', newGate());
  const reader = await openEvents(gateway, id);
  await reader.until((events) => outputIn(events).length === 3);
  await worker.stop('SIGKILL');
  await work('--workers', '1');

  const rest = [
    { position: 5, value: 'two, attempt 2' },
    { position: 6, value: 'end' },
  ];
  expect(outputIn(await reader.until())).toEqual([
    ...['title', 'one', 'two, attempt 1'].map((value) => ['output', value]),
    ['reset', { keep: 2 }],
    ...rest.map(({ value }) => ['output', value]),
  ]);
  const read = async (after) => (await gateway.get(pathOf(id, `output?after=${after}`))).body;
  expect(await read(3)).toEqual({ reset: { keep: 2 }, output: rest, next: 6, done: true });
  expect(await read(2)).toEqual({ output: rest, next: 6, done: true });
});
