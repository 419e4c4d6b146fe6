import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { deployment, serve } from '../rig/deployment.js';
import { raincheck, untilTestEnds } from '../rig/process.js';
import { findOpenssl, newCertificate } from '../services/certificate.js';
import { childrenOf } from '../services/process-stats.js';
import { freePorts } from '../services/program.js';
import { findRedis, startRedis } from '../services/redis.js';
import { codesOf } from '../worker/probes.js';
import { startService, TASKS } from './service.js';

const METHODS = ['POST', 'PATCH', 'PUT'];
const sendAll = (api) =>
  Promise.all(METHODS.map(async (method) => (await api.request(method, '/async/x', {}, 'body')).body.id));
const historyOf = (api, ids: string[]) =>
  Promise.all(ids.map(async (id) => (await api.ended(id)) && codesOf(await api.attempts(id))));
const methodsSeen = ({ seen }) => seen.map(({ method }) => method).sort();

test('what never reached the upstream is repeated until it does', async () => {
  const [port] = await freePorts(1);
  const api = await (await deployment({ tasks: null })).serve('--upstream', `http://127.0.0.1:${port}`);
  const ids = await sendAll(api);
  for (const id of ids) await expect.poll(async () => codesOf(await api.attempts(id))[0]).toBe('upstream_unreachable');
  const upstream = await startService({ port });
  for (const id of ids) expect((await api.result(id)).text).toBe('ok');
  expect(methodsSeen(upstream)).toEqual(['PATCH', 'POST', 'PUT']);
});

test.each([
  ['upstream_failed', 'hangs up', (response) => response.destroy()],
  ['upstream_failed', 'cuts a large answer', (response) => response.write(Buffer.alloc(1e6), () => response.destroy())],
  ['timeout', 'never answers', () => undefined],
])('%s: when the upstream %s, only the PUT is repeated', async (code, _, answer) => {
  const upstream = await startService();
  upstream.will(answer);
  const api = await serve('--upstream', upstream.url, '--upstream-retries', '1', '--upstream-timeout', '2s');
  expect(await historyOf(api, await sendAll(api))).toEqual([[code], [code], [code, code]]);
  expect(methodsSeen(upstream)).toEqual(['PATCH', 'POST', 'PUT', 'PUT']);
});

test.each([
  ['is killed', (_api, worker) => worker.stop('SIGKILL')],
  ['runs out of grace', (_api, worker) => worker.stop()],
  ['loses its handler processes', (_api, { pid }) => childrenOf(pid).map((child) => process.kill(child, 'SIGKILL'))],
])('when the worker %s, only the PUT is repeated', async (_, harm) => {
  const upstream = await startService();
  upstream.will(() => undefined);
  const site = await deployment({ tasks: TASKS, env: { RAINCHECK_UPSTREAM: upstream.url } });
  const [api, worker] = [await site.serve('--workers', '0'), await site.work('--lease', '2s', '--grace', '0')];
  const ids = await sendAll(api);
  await expect.poll(() => upstream.seen).toHaveLength(3);
  upstream.answer = (response) => response.end('ok');
  await harm(api, worker);
  await site.work('--only', 'raincheck.upstream,raincheck.upstream-once');
  const [post, patch, put] = await historyOf(api, ids);
  expect([post, patch, put[0], put.at(-1)]).toEqual([['worker_lost'], ['worker_lost'], 'worker_lost', undefined]);
  expect(methodsSeen(upstream)).toEqual(['PATCH', 'POST', 'PUT', 'PUT']);

  await api.post(`/v1/operations/${ids[0]}/retry`);
  expect((await api.result(ids[0])).text).toBe('ok');
});

test.skipIf(!findOpenssl())('over TLS, nothing is sent until the certificate is trusted', async () => {
  const { ca, cert, key } = newCertificate(untilTestEnds);
  const upstream = await startService({ tls: { cert: readFileSync(cert), key: readFileSync(key) } });
  const post = async (env) => {
    const api = await (await deployment({ tasks: null, env })).serve(
      '--upstream',
      upstream.url,
      '--upstream-retries',
      '0',
    );
    return api.post('/async/x', {}, { prefer: 'wait=40' });
  };
  expect([(await post({})).body.error.code, upstream.seen]).toEqual(['upstream_unreachable', []]);
  expect((await post({ NODE_EXTRA_CA_CERTS: ca })).text).toBe('ok');
});

test.skipIf(!findRedis())('with a broker and no place for files, the store keeps what it can', async () => {
  const [upstream, { url }] = [await startService(), await startRedis(untilTestEnds)];
  const env = { RAINCHECK_UPSTREAM: upstream.url, RAINCHECK_BROKER: url, RAINCHECK_FILES: '' };
  const api = await (await deployment({ tasks: null, store: url, env })).serve('--max-body', '1mb');
  const post = (text: string) => {
    upstream.will((response) => response.end(text));
    return api.post('/async/x', {}, { prefer: 'wait=40' });
  };
  expect((await post('"'.repeat(524_000))).text).toHaveLength(524_000);
  expect((await post('a'.repeat(2 ** 20))).body.error.message).toMatch(/answered 200.*--files/);
  await expect.poll(() => upstream.seen[0].closed).toBe(true);
});

test('without --upstream, /async says what is missing', async () => {
  expect((await (await serve()).get('/async/x')).body.detail).toContain('--upstream');
});

test.each([
  [[], /Name a tasks file, or an HTTP service with --upstream/],
  [['--upstream', 'ftp://user:hidden@localhost'], /--upstream must be an http/],
  [['--upstream', 'http://localhost/?key=hidden'], /with no query/],
  [['--upstream', 'http://localhost', '--upstream-headers', 'Raincheck-Tenant'], /not a header that can be forwarded/],
  [['--upstream', 'http://localhost', '--upstream-headers', 'Authorization'], /Raincheck's own keys/],
])('serve %j is refused', async (flags, message) => {
  const { code, stderr } = await raincheck(['serve', '--port', '0', ...flags], { env: { RAINCHECK_ADMIN_KEY: 'a' } });
  expect([code, stderr, stderr.includes('hidden')]).toEqual([1, expect.stringMatching(message), false]);
});
