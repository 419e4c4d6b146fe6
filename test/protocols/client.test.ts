import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { build } from 'vite';
import { expect, test } from 'vitest';
import { createClient, OperationFailed } from '../../src/client/index.js';
import { newGate, sharedServer } from '../rest/shared-server.js';
import { deployment } from '../rig/deployment.js';
import { codeIn, runAgainst } from '../rig/docs.js';
import { ROOT, tempFolder, untilTestEnds } from '../rig/process.js';
import { findChromium, servePages, startBrowser } from '../services/browser.js';

const tasks = `${ROOT}/test/protocols/tasks.ts`;
const api = sharedServer([], {}, tasks);
const client = () => createClient({ url: api.url });

test('run reports progress, and gives the result with links that work', async () => {
  const { gate, open } = newGate(api);
  const seen = [];
  const onProgress = (progress) => seen.push(progress) && open();
  expect(await client().run('gated', { gate }, { onProgress })).toEqual({ attempt: 1 });
  expect(seen).toEqual([{ done: 1, total: 2, message: 'at the gate' }]);
  const { card } = await client().run('greet', { name: 'Ada' });
  expect(await (await fetch(card.url)).text()).toBe('Hello, Ada!');
});

test('a failure and a refusal each have their code, and a result that looks like one is a result', async () => {
  const failed = await client()
    .run('refuse')
    .catch((error) => error);
  expect([failed instanceof OperationFailed, failed.error.code]).toEqual([true, 'refused']);
  await expect(client().run('greet', {})).rejects.toMatchObject({ code: 'invalid_input' });
  await expect(client().run('echo', 1n)).rejects.toThrow('cannot be written as JSON');
  await expect(client().run('echo', 1, { dealy: '1s' })).rejects.toThrow('no option "dealy"');
  const lookalike = { code: 'operation_failed', detail: 'a' };
  expect(await client().run('echo', lookalike)).toEqual(lookalike);
  expect(() => createClient({ url: 'localhost:7246' })).toThrow('http://');
});

test.each([
  [false, 'running'],
  [true, 'canceled'],
])('an abort with cancelOnAbort %s leaves the operation %s', async (cancelOnAbort, status) => {
  const abort = new AbortController();
  const onProgress = (_, { id }) => abort.abort(id);
  const id = await client()
    .run('gated', { gate: newGate(api).gate }, { onProgress, signal: abort.signal, cancelOnAbort })
    .catch((reason) => reason);
  await expect.poll(async () => (await client().operation(id).get()).status).toBe(status);
  await client().operation(id).cancel();
});

test('a sender numbers its submits, gives a refusal no number, and a stream gives them back in order', async () => {
  const sender = client().sender('ключ');
  const sent = await Promise.allSettled(
    ['a', 'b', undefined, 'c'].map((text) => sender.submit('line', { key: text && 'a/b', text })),
  );
  expect([sent.map(({ status }) => status === 'fulfilled'), sender.next]).toEqual([[true, true, false, true], 4]);
  const read = [];
  for await (const { result } of client().stream('line', 'a/b', { after: 1 })) if (read.push(result) === 2) break;
  expect(read).toEqual(['b', 'c']);

  const params = ['line', { key: 'a/b', text: 'a' }, { sender: 'ключ', sequence: 1 }];
  const { body } = await api.post('/v1/rpc', { jsonrpc: '2.0', id: 1, method: 'operations.submit', params });
  expect(body.result.id).toBe(sent[0].value.id);
});

test('a sender sends each input as it was when it was given', async () => {
  const [sender, input, sent] = [client().sender(), { n: 0 }, []];
  for (; input.n < 3; input.n++) sent.push(sender.submit('echo', input).then((handle) => handle.result()));
  expect(await Promise.all(sent)).toEqual([{ n: 0 }, { n: 1 }, { n: 2 }]);
});

test('unlike keys stay unlike, and a null option is one that is not set', async () => {
  const submit = async (idempotencyKey) => (await client().submit('echo', 1, { idempotencyKey, delay: null })).id;
  const ids = await Promise.all(['k', ' k', 'k ', '"k"', '"k\\', null, null].map(submit));
  expect(new Set(ids).size).toBe(7);
  const params = ['echo', 1, { idempotencyKey: '"k\\' }];
  const { body } = await api.post('/v1/rpc', { jsonrpc: '2.0', id: 1, method: 'operations.submit', params });
  expect(body.result.id).toBe(ids[4]);
});

test('waits, streams and submits all ride out a killed gateway', async () => {
  const site = await deployment({ tasks });
  const [gateway] = await Promise.all([site.serve('--workers', '0'), site.work()]);
  const { gate, open } = newGate(site);
  const rider = createClient({ url: gateway.url });
  let started = false;
  const watching = rider.run('gated', { gate }, { onProgress: () => (started = true) });
  const waiting = rider.run('gated', { gate });
  const reading = rider.stream('line', 'k').next();
  await expect.poll(() => started).toBe(true);

  await gateway.stop('SIGKILL');
  const submitting = rider.run('line', { key: 'k', text: 'during' });
  open();
  await site.serve('--workers', '0', '--port', new URL(gateway.url).port);
  const outcomes = await Promise.all([watching, waiting, submitting, reading]);
  expect(outcomes).toMatchObject([{ attempt: 1 }, { attempt: 1 }, 'during', { value: { result: 'during' } }]);
  expect((await rider.list()).operations).toHaveLength(3);
});

test("the docs' example runs", async () => {
  const code = codeIn('docs/client.md', 'ts')[0]
    .replace(/^import type.*$/m, '')
    .replace('<typeof tasks>', '');
  expect(await runAgainst(api.url, process.execPath, ['--input-type=module', '-e'], code)).toContain('/card.txt');
});

async function bundle() {
  const outDir = tempFolder();
  const input = join(ROOT, 'dist/client/index.js');
  const rolldownOptions = { input, preserveEntrySignatures: 'strict', output: { entryFileNames: 'client.js' } };
  await build({ configFile: false, logLevel: 'silent', build: { outDir, rolldownOptions } });
  return outDir;
}

test('minified and gzipped, it is under 6 kB', async () => {
  expect(gzipSync(readFileSync(join(await bundle(), 'client.js'))).length).toBeLessThan(6000);
});

test.skipIf(!findChromium())('it runs in a browser, from a listed origin and no other', async () => {
  const folder = await bundle();
  writeFileSync(
    join(folder, 'index.html'),
    `<script type="module">Object.assign(window, await import('./client.js'))</script>`,
  );
  const [listed, other] = [await servePages(folder, untilTestEnds), await servePages(folder, untilTestEnds)];
  const server = await (await deployment({ tasks, env: { RAINCHECK_KEYS: 'acme:A' } })).serve('--cors', listed);
  const page = await (await startBrowser(untilTestEnds)).newPage();
  const { gate, open } = newGate(server);
  await page.exposeFunction('onProgress', open);
  const runFrom = async (origin) => {
    await page.goto(origin);
    await page.waitForFunction('window.createClient');
    const options = JSON.stringify({ url: server.url, key: 'A', retryFor: 0 });
    return page.evaluate(
      `createClient(${options}).run('gated', ${JSON.stringify({ gate })}, { onProgress }).catch((e) => e.code)`,
    );
  };
  expect([await runFrom(listed), await runFrom(other)]).toEqual([{ attempt: 1 }, 'unavailable']);
});
