import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { deployment } from '../rig/deployment.js';
import { ROOT } from '../rig/process.js';
import { freePorts } from '../services/program.js';

const tasks = `${ROOT}/test/operating/traced-tasks.ts`;
const [TRACE, CALLER] = ['ab'.repeat(16), 'cd'.repeat(8)];
const traceparent = `00-${TRACE}-${CALLER}-01`;

const spansIn = (folder: string) =>
  readFileSync(join(folder, 'spans'), 'utf8')
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));

test("a caller's trace goes through the store and a broker, to each attempt and the handler's own spans", async () => {
  const [port] = await freePorts(1);
  const site = await deployment({ tasks, env: { SPANS: 'spans', RAINCHECK_BROKER: `zmq://127.0.0.1:${port}` } });
  const [api, worker] = [await site.serve('--workers', '0'), await site.work()];
  const { headers } = await api.run('traced', { fails: 1 }, { traceparent });
  await Promise.all([api.stop(), worker.stop()]);

  const spans = spansIn(site.folder);
  const [submit, first, query, second] = spans.toSorted((a, b) => (b.pid === api.pid) - (a.pid === api.pid));
  const about = { traceId: TRACE, 'raincheck.operation': headers.get('raincheck-operation') };
  expect([submit, first, second, query]).toMatchObject([
    { ...about, name: 'submit traced', parent: CALLER, pid: api.pid },
    { ...about, name: 'run traced', parent: submit.spanId, 'raincheck.attempt': 1, 'error.type': 'handler_error' },
    { ...about, name: 'run traced', parent: submit.spanId, 'raincheck.attempt': 2 },
    { traceId: TRACE, name: 'query', parent: second.spanId },
  ]);
});

test('a trace shows each step once, and steps and children under their parent', async () => {
  const api = await (await deployment({ tasks, env: { SPANS: 'spans' } })).serve();
  const id = await api.submit('flow', {}, { traceparent });
  await expect.poll(() => api.operation(id)).toMatchObject({ waitsFor: 'signal' });
  await api.post(`/v1/operations/${id}/signals/go`);
  await api.ended((await api.result(id)).body.id);
  await api.stop();

  const spans = spansIn(api.folder);
  const pathTo = ({ name, parent }) =>
    parent === CALLER ? name : `${pathTo(spans.find(({ spanId }) => spanId === parent))} > ${name}`;
  const leaves = spans.filter(({ name }) => name === 'bank' || name === 'query');
  expect(leaves.map(pathTo).toSorted()).toEqual([
    'submit flow > run flow > call one > run traced > query',
    'submit flow > run flow > map many > run traced > query',
    'submit flow > run flow > map many > run traced > query',
    'submit flow > run flow > step charge > bank',
    'submit flow > run flow > submit later > run traced > query',
  ]);
  expect(spans.filter((span) => span['raincheck.step'])).toHaveLength(4);
  expect(spans.filter(({ traceId, 'error.type': error }) => traceId !== TRACE || error)).toEqual([]);
});

test('with no SDK a traceparent passes through, from a header or an option, and a bad one is ignored', async () => {
  const api = await (await deployment({ tasks })).serve();
  for (const name of ['traced', 'shell']) expect((await api.run(name, {}, { traceparent })).body).toBe(traceparent);
  const call = { jsonrpc: '2.0', id: 1, method: 'operations.submit', params: ['traced', {}, { traceparent }] };
  expect((await api.result((await api.post('/v1/rpc', call)).body.result.id)).body).toBe(traceparent);
  for (const bad of ['', 'nonsense"', `00-${'0'.repeat(32)}-${CALLER}-01`])
    expect((await api.run('traced', {}, { traceparent: bad })).body).toBeNull();
});
