/** Signals, steps and a fresh retry, in each of their public forms. */
import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { describe, expect, test } from 'vitest';
import { createClient } from '../../src/client/index.js';
import { newGate, sharedServer } from '../rest/shared-server.js';
import { deployment } from '../rig/deployment.js';
import { runAgainst } from '../rig/docs.js';
import { launch, ROOT } from '../rig/process.js';
import { callGrpc, findGrpcurl, grpcAddressOf } from '../services/grpcurl.js';

const tasks = `${ROOT}/test/protocols/flow-tasks.ts`;
const env = { RAINCHECK_KEYS: 'acme:A,globex:G', RAINCHECK_ADMIN_KEY: 'ROOT' };
const ORIGIN = 'https://shop.example';
const server = sharedServer(
  ['--grpc-port', '0', '--max-body', '500kb', '--poll-limit', '0', '--cors', ORIGIN],
  env,
  tasks,
);
const [acme, admin] = [() => server.as('A'), () => server.as('ROOT')];

/** Enough values to be read in a checker process. */
const MANY = Array.from({ length: 20_000 }, (_, index) => index);

async function untilWaiting(id: string) {
  await expect.poll(async () => (await admin().operation(id)).waitsFor).toBeDefined();
  return id;
}
const waitingOrder = async () => untilWaiting(await acme().submit('order'));
const stepsOf = async (id: string) => (await admin().get(`/v1/operations/${id}/steps`)).body.steps;

/** Refuses an order and calls `retryFresh`. Only an order that forgot the refusal waits again, with a new charge. */
async function expectFreshStart(retryFresh: (id: string) => Promise<unknown>) {
  const id = await acme().submit('order');
  await acme().post(`/v1/operations/${id}/signals/approval`, { ok: false });
  expect((await acme().ended(id)).error.code).toBe('not_approved');
  const [before] = await stepsOf(id);
  await retryFresh(id);
  const [after] = await stepsOf(await untilWaiting(id));
  expect(after.value).not.toBe(before.value);
}

describe('REST', () => {
  const signal = async (api, id, name, value) => {
    const { status, body } = await api.post(`/v1/operations/${id}/signals/${name}`, value);
    return [status, body.code ?? body.id, body.detail];
  };

  test('a signal is checked, taken once, and may be repeated', async () => {
    const id = await waitingOrder();
    expect(await acme().operation(id)).toMatchObject({
      status: 'running',
      waitsFor: 'signal',
      wakesAt: expect.any(String),
    });
    const refused = (status, code, cause) => [status, code, expect.stringContaining(cause)];
    expect(await signal(server.as('G'), id, 'approval', { ok: true })).toEqual(refused(404, 'unknown_operation', id));
    expect(await signal(acme(), id, 'paid', {})).toEqual(refused(403, 'forbidden', 'Only an admin'));
    expect(await signal(acme(), id, 'approval', { ok: 1 })).toEqual(refused(400, 'invalid_input', 'value.ok'));
    expect(await signal(acme(), id, 'approval', { ok: true, items: [...MANY, 'x'] })).toEqual(
      refused(400, 'invalid_input', 'value.items[20000]'),
    );
    expect(await signal(acme(), id, 'approval', 'a'.repeat(600_000))).toEqual(refused(413, 'too_large', '--max-body'));
    expect(await signal(admin(), id, 'paid', 1)).toEqual([200, id, undefined]);

    const approval = { ok: true, items: MANY };
    expect(await signal(acme(), id, 'approval', approval)).toEqual([200, id, undefined]);
    expect((await acme().result(id)).body.approval).toEqual(approval);
    expect(await signal(acme(), id, 'approval', approval)).toEqual([200, id, undefined]);
    expect(await signal(acme(), id, 'approval', { ok: false })).toEqual(refused(409, 'conflict', 'another value'));
    expect(await signal(admin(), id, 'shipped', {})).toEqual(refused(409, 'conflict', 'has ended'));

    const late = (await acme().ended(await acme().submit('order', { timeout: '1ms' }))).id;
    expect(await signal(acme(), late, 'approval', { ok: true })).toEqual(refused(409, 'conflict', 'timed out'));
  });

  test('a name is percent-decoded, no body is {}, and a listed origin may send it', async () => {
    const id = await waitingOrder();
    expect((await signal(acme(), id, encodeURIComponent('é/ ?%'), {}))[2]).toContain('may send "é/ ?%"');
    const path = `/v1/operations/${id}/signals/n%6Fte`;
    const preflight = await server.request('OPTIONS', path, {
      origin: ORIGIN,
      'access-control-request-method': 'POST',
    });
    expect([preflight.status, preflight.headers.get('access-control-allow-origin')]).toEqual([204, ORIGIN]);
    const answers = [await acme().request('POST', path), await acme().post(path, {}), await acme().send(path, '')];
    expect(answers.map(({ status }) => status)).toEqual([200, 200, 400]);
  });

  test('steps come in pages, for admins only', async () => {
    const path = `/v1/operations/${await waitingOrder()}/steps`;
    expect((await acme().get(path)).status).toBe(403);
    const { body } = await admin().get(`${path}?limit=1`);
    expect(body.steps).toMatchObject([{ name: 'charge', kind: 'step', status: 'succeeded' }]);
    expect((await admin().get(`${path}?cursor=${body.next}`)).body).toMatchObject({
      steps: [{ name: 'approval', kind: 'signal', status: 'waiting' }],
      next: null,
    });
    for (const query of ['limit=0', 'cursor=x', 'limt=1'])
      expect((await admin().get(`${path}?${query}`)).status).toBe(400);
  });

  test('a retry is fresh only if its body says so', async () => {
    await expectFreshStart(async (id) => {
      const path = `/v1/operations/${id}/retry`;
      for (const body of [{ frsh: true }, { fresh: 'yes' }, []])
        expect((await acme().post(path, body)).status).toBe(400);
      expect((await acme().request('POST', `${path}?fresh=true`)).status).toBe(400);
      for (const headers of [{}, { 'content-type': 'application/json' }]) {
        expect((await acme().request('POST', path, headers)).status).toBe(200);
        expect((await acme().ended(id)).error.code).toBe('not_approved');
      }
      await acme().post(path, { fresh: true });
    });
  });

  test('signals count against --submit-limit, over any protocol', async () => {
    const api = await (await deployment({ tasks })).serve('--workers', '0', '--submit-limit', '1');
    const id = await api.submit('order');
    const call = { jsonrpc: '2.0', id: 1, method: 'operations.signal', params: [id, 'paid'] };
    const [batch, ...rest] = await Promise.all([
      api.post('/v1/rpc', Array(5).fill(call)),
      ...Array.from({ length: 5 }, () => api.post(`/v1/operations/${id}/signals/paid`)),
    ]);
    expect(batch.body.map(({ error }) => error?.code)).toContain(429);
    expect(rest.map(({ body }) => body.code)).toContain('rate_limited');
  });
});

test('JSON-RPC', async () => {
  const call = async (api, method, params) => {
    const { body } = await api.post('/v1/rpc', { jsonrpc: '2.0', id: 1, method: `operations.${method}`, params });
    return body.error?.data.code ?? body.result;
  };
  const id = await waitingOrder();
  expect(await call(acme(), 'signal', [id, 'paid'])).toBe('forbidden');
  expect(await call(acme(), 'signal', [id, 'approval', 'a'.repeat(513_000)])).toBe('too_large');
  expect(await call(acme(), 'steps', [id])).toBe('forbidden');
  expect(await call(admin(), 'steps', [id, { cursor: 1 }])).toBe('invalid_input');
  expect(await call(admin(), 'steps', { id, page: { limit: 1 } })).toMatchObject({
    steps: [{ name: 'charge' }],
    next: '1',
  });
  const value = { ok: true, items: MANY };
  expect(await call(acme(), 'signal', { id, name: 'approval', value })).toMatchObject({ id });
  expect((await acme().result(id)).body.approval).toEqual(value);
  await expectFreshStart((failed) => call(acme(), 'retry', [failed, { fresh: true }]));
});

test('XML-RPC', async () => {
  const python = async (call: string) => {
    const program = `import json, xmlrpc.client as rpc
operations = rpc.ServerProxy("http://localhost:7246/RPC2", headers=[("Authorization", "Bearer ROOT")]).operations
print(json.dumps(operations.${call}))`;
    return JSON.parse(await runAgainst(server.url, 'python3', ['-c'], program));
  };
  const id = await waitingOrder();
  expect(await python(`signal("${id}", "approval", {"ok": True})`)).toMatchObject({ id });
  expect((await acme().ended(id)).status).toBe('succeeded');
  expect(await python(`steps("${id}")`)).toEqual({ steps: await stepsOf(id), next: null });
  await expectFreshStart((failed) => python(`retry("${failed}", {"fresh": True})`));
});

test.skipIf(!findGrpcurl())('gRPC', async () => {
  const address = await grpcAddressOf(server);
  const call = (key, method, request) => callGrpc(address, method, request, '-H', `authorization: Bearer ${key}`);
  const parent = await untilWaiting(await acme().submit('parent'));
  const id = await untilWaiting((await stepsOf(parent))[0].child);
  const name = `operations/${id}`;
  const { metadata } = await call('A', 'GetOperation', { name });
  expect(metadata).toMatchObject({ parent, waitsFor: 'signal' });
  expect(Date.parse(metadata.wakesAt)).toBe(Date.parse((await acme().operation(id)).wakesAt));

  expect((await call('A', 'ListSteps', { name })).refusal).toContain('PermissionDenied');
  expect((await call('A', 'Signal', { name, signal: 'approval' })).refusal).toMatch(/InvalidArgument.*value\.ok/s);
  const value = { ok: false, items: MANY.slice(0, 15_000) };
  expect(await call('A', 'Signal', { name, signal: 'approval', value })).toMatchObject({ name });
  await acme().ended(parent);
  expect((await call('ROOT', 'ListSteps', { name: parent })).steps).toMatchObject([
    { kind: 'call', status: 'failed', child: id, error: { message: expect.stringContaining('not_approved') } },
  ]);

  const named = (await acme().ended(await acme().submit('named', ['a']))).id;
  const first = await call('ROOT', 'ListSteps', { name: named, pageSize: 1 });
  const last = await call('ROOT', 'ListSteps', { name: named, pageToken: first.nextPageToken });
  expect([...first.steps, ...last.steps].map((step) => [step.name, step.value])).toEqual([
    ['a', 'a'],
    ['odd', undefined],
  ]);
  await expectFreshStart((failed) => call('A', 'Retry', { name: failed, fresh: true }));
});

describe('the client', () => {
  const client = (key = 'A', options = {}) => createClient({ url: server.url, key, ...options });

  test('sees a wait begin, and sends a signal again if its answer was lost', async () => {
    let isLost = false;
    const losingOnce = async (url, options) => {
      const response = await fetch(url, options);
      if (isLost || !url.includes('/signals/')) return response;
      isLost = true;
      throw new Error('Cut off.');
    };
    const { gate, open } = newGate(server);
    const handle = await client('A', { fetch: losingOnce }).submit('order', { gate });
    for await (const { status, waitsFor } of handle.watch()) {
      if (waitsFor === 'signal') break;
      if (status === 'running') open();
    }
    await handle.signal('note');
    await handle.signal('approval', { ok: true });
    expect([isLost, (await handle.result()).approval]).toEqual([true, { ok: true }]);
    await expectFreshStart((id) => client().operation(id).retry({ fresh: true }));
  });

  test('reads every page of steps', async () => {
    const names = MANY.slice(0, 1000).map(String);
    const handle = await client('ROOT').submit('named', names);
    await handle.result();
    expect((await handle.steps()).map(({ name }) => name)).toEqual([...names, 'odd']);
  });

  test('types signals, uploads, batches, schedules and tokens by their tasks', async () => {
    const flags = '--ignoreConfig --noEmit --strict --skipLibCheck --module nodenext --types node'.split(' ');
    const files = ['signal', 'submit'].map((name) => `${ROOT}/test/protocols/${name}-types.ts`);
    const { stdout, code } = await promisify(execFile)(`${ROOT}/node_modules/.bin/tsc`, [...flags, ...files]).catch(
      (error) => error,
    );
    expect([stdout, code]).toEqual(['', undefined]);
  }, 120_000);
});

describe('the command line', () => {
  const cli = (args: string[], stdin?: string) =>
    launch(args, { stdin, env: { RAINCHECK_URL: server.url, RAINCHECK_KEY: 'ROOT' } }).closed;

  test('shows a wait and a parent, and sends a signal', async () => {
    const parent = await untilWaiting(await acme().submit('parent'));
    const id = await untilWaiting((await stepsOf(parent))[0].child);
    const { wakesAt } = await acme().operation(id);
    expect((await cli(['status', id])).stdout).toMatch(
      new RegExp(`^parent +${parent}\nstatus +running, waiting for a signal until ${wakesAt}$`, 'm'),
    );
    expect(await cli(['signal', id, 'approval', '-'], '{"ok": true}')).toMatchObject({
      code: 0,
      stdout: expect.stringContaining(id),
    });
    expect(await cli(['signal', id, 'approval', '{"ok": false}'])).toMatchObject({
      code: 4,
      stderr: expect.stringContaining('another value'),
    });
    expect((await acme().ended(parent)).status).toBe('succeeded');
    await expectFreshStart((failed) => cli(['retry', failed, '--fresh']));
  });

  test("lists steps, with users' text escaped", async () => {
    const { id } = await acme().ended(await acme().submit('named', ['\u202ea']));
    expect((await cli(['steps', id])).stdout).toMatch(
      /^NAME .* DETAIL\n\\u202ea +step +succeeded .* "\\u202ea"\nodd .*"\\ud800"\n$/,
    );
    expect(JSON.parse((await cli(['steps', id, '--json'])).stdout)).toEqual({ steps: await stepsOf(id) });
  });
});
