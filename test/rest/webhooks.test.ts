import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { Webhook } from 'standardwebhooks';
import { expect, onTestFinished, test } from 'vitest';
import { deployment } from '../rig/deployment.js';
import { codeIn } from '../rig/docs.js';
import { ROOT, untilTestEnds } from '../rig/process.js';
import { freePorts, startProgram } from '../services/program.js';
import { REST_TASKS as tasks } from './shared-server.js';

const SECRET = `whsec_${Buffer.from('a secret that only this test has').toString('base64')}`;
const ENV = { RAINCHECK_WEBHOOK_SECRET: SECRET, RAINCHECK_CALLBACK_ALLOW: '127.0.0.1' };
const KEYS = { RAINCHECK_KEYS: 'acme:A,globex:G', RAINCHECK_ADMIN_KEY: 'ROOT' };

/** Answers each call with the next status, and then with 204. For a null it never answers. */
async function receiver(...statuses: (number | null)[]) {
  const calls = [];
  const server = createServer(async (request, response) => {
    calls.push({ url: request.url, headers: request.headers, body: await text(request) });
    const [status = 204] = statuses.splice(0, 1);
    if (status) response.writeHead(status, { location: '/elsewhere' }).end();
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => void server.close().closeAllConnections());
  const { port } = server.address();
  return {
    port,
    calls,
    header: { 'raincheck-callback': `http://127.0.0.1:${port}/hook?a=1` },
    async verified(index: number, secret = SECRET) {
      await expect.poll(() => calls.length).toBeGreaterThan(index);
      return new Webhook(secret).verify(calls[index].body, calls[index].headers);
    },
  };
}

test('a callback is signed, and carries the ended operation, however it ended and wherever', async () => {
  const site = await deployment({ tasks, env: ENV });
  const [api, hook] = await Promise.all([site.serve('--workers', '0'), receiver(), site.work()]);
  const id = await api.submit('echo', 1, { ...hook.header, 'idempotency-key': 'k' });
  const payload = await hook.verified(0);
  const data = await api.operation(id);
  expect(payload).toEqual({ type: 'operation.succeeded', timestamp: data.finishedAt, data });
  expect(hook.calls[0].url).toBe('/hook?a=1');

  await (await site.serve('--workers', '0')).submit('echo', 1, { ...hook.header, 'idempotency-key': 'k' });
  await api.submit('crash', {}, hook.header);
  expect(await hook.verified(1)).toMatchObject({
    type: 'operation.failed',
    data: { error: { code: 'handler_error' } },
  });
  expect(hook.calls[1].body).not.toContain('hunter2');

  const later = await api.submit('echo', 1, { ...hook.header, 'raincheck-delay': '1h' });
  await api.post(`/v1/operations/${later}/cancel`);
  expect(await hook.verified(2)).toMatchObject({ type: 'operation.canceled', data: { id: later } });
});

test("one tenant's calls that hang hold up no other tenant's, and those that were put off are all made", async () => {
  const api = await (await deployment({ tasks, env: { ...ENV, ...KEYS } })).serve();
  const [held, seen] = [[], new Set()];
  const slow = createServer((request, response) => {
    seen.add(request.headers['webhook-id']);
    if (seen.size > 256) response.end();
    else held.push(response);
  }).listen(0, '127.0.0.1');
  await once(slow, 'listening');
  onTestFinished(() => void slow.close().closeAllConnections());
  const header = { 'raincheck-callback': `http://127.0.0.1:${slow.address().port}` };
  await Promise.all(Array.from({ length: 300 }, () => api.as('A').submit('echo', 1, header)));
  await expect.poll(() => held.length).toBe(256);

  const hook = await receiver();
  await api.as('G').submit('echo', 1, hook.header);
  await expect.poll(() => hook.calls.length).toBe(1);
  expect([seen.size, held.filter(({ destroyed }) => destroyed)]).toEqual([256, []]);
  for (const response of held) response.end();
  await expect.poll(() => seen.size).toBe(300);
});

test('a redirect is not followed, and the call is repeated under the same id, across a kill', async () => {
  const site = await deployment({ env: ENV });
  const [api, hook] = await Promise.all([site.serve(), receiver(307)]);
  await api.submit('echo', 1, hook.header);
  const first = await hook.verified(0);
  const id = hook.calls[0].headers['webhook-id'];
  await expect.poll(() => api.attempts(id)).toMatchObject([{ error: { code: 'callback_failed' } }]);
  await api.stop('SIGKILL');
  await site.serve();
  expect(await hook.verified(1)).toEqual(first);
  expect(hook.calls[1]).toMatchObject({ url: '/hook?a=1', headers: { 'webhook-id': id } });
});

test("a 410 makes a dead letter of the tenant's own, signed with the secret that it can read", async () => {
  const site = await deployment({ tasks, env: { ...ENV, ...KEYS } });
  const [api, hook] = await Promise.all([site.serve(), receiver(410)]);
  const [acme, globex, admin] = ['A', 'G', 'ROOT'].map(api.as);
  const secrets = await Promise.all(
    [acme, globex, admin].map(async (who) => (await who.get('/v1/webhook-secret')).body.secret),
  );
  expect(new Set(secrets).size).toBe(3);
  expect(secrets[2]).toBe(SECRET);

  await acme.submit('crash', {}, hook.header);
  await hook.verified(0, secrets[0]);
  const id = hook.calls[0].headers['webhook-id'];
  expect(await acme.ended(id)).toMatchObject({
    task: 'raincheck.webhook',
    attempt: 1,
    error: { code: 'callback_gone' },
  });
  expect((await acme.get(`/v1/operations/${id}?include=input`)).text).not.toContain('hunter2');
  const retry = (who) => who.post('/v1/dead-letters/retry', { task: 'raincheck.webhook' });
  expect([(await retry(globex)).body, (await retry(acme)).body]).toEqual([{ count: 0 }, { count: 1 }]);
  await hook.verified(1, secrets[0]);
});

test('a receiver that never answers holds up no work', async () => {
  const api = await (await deployment({ env: ENV })).serve('--concurrency', '1', '--grace', '0');
  const hook = await receiver(null, null, null);
  for (const n of [0, 1, 2]) expect((await api.run('echo', n, hook.header)).body).toBe(n);
  await hook.verified(2);
  for (const { headers } of hook.calls) expect((await api.operation(headers['webhook-id'])).status).toBe('running');
});

test('a loopback address that is not listed is refused at the submit, and again at the call', async () => {
  const site = await deployment({ env: { RAINCHECK_WEBHOOK_SECRET: SECRET } });
  const hook = await receiver();
  const lenient = await site.serve('--workers', '0', '--callback-allow', '127.0.0.0/8');
  await lenient.submit('echo', 1, hook.header);
  await lenient.stop();
  const api = await site.serve();
  for (const host of ['127.0.0.1', 'localhost', '2130706433', '0x7f.1', '[::ffff:127.0.0.1]']) {
    const callback = { 'raincheck-callback': `http://${host}:${hook.port}` };
    const { body } = await api.post('/v1/tasks/add', { a: 1, b: 1 }, callback);
    expect(body).toMatchObject({ status: 400, detail: expect.stringContaining('--callback-allow') });
  }
  expect((await api.get('/v1/operations?task=add')).body.operations).toEqual([]);
  const dead = async () => (await api.get('/v1/operations?status=failed')).body.operations;
  await expect.poll(dead).toMatchObject([{ error: { code: 'callback_refused' } }]);
  expect(hook.calls).toEqual([]);
});

test('a callback that is no URL, or that cannot be signed, is refused', async () => {
  const [api, hook] = await Promise.all([(await deployment()).serve(), receiver()]);
  const refusal = async (url) => (await api.post('/v1/tasks/echo', 1, { 'raincheck-callback': url })).body.detail;
  for (const url of ['', '/hook', 'mailto:a', `${hook.header['raincheck-callback']}${'a'.repeat(2000)}`])
    expect(await refusal(url)).toContain('absolute http://');
  expect(await refusal(hook.header['raincheck-callback'])).toContain('RAINCHECK_WEBHOOK_SECRET');
});

test("the docs' receiver verifies a call", async () => {
  const [port] = await freePorts(1);
  const code = codeIn('docs/webhooks.md', 'js')[0].replace('9000', `${port}`);
  const options = { cwd: ROOT, env: { RAINCHECK_WEBHOOK_SECRET: SECRET } };
  const program = startProgram(process.execPath, ['--input-type=module', '-e', code], untilTestEnds, options);
  const api = await (await deployment({ env: ENV })).serve();
  const id = await api.submit('echo', 1, { 'raincheck-callback': `http://127.0.0.1:${port}` });
  expect((await program.printed(/(\S+) succeeded/))[1]).toBe(id);
});
