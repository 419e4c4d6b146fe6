import { openAsBlob, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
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

test('run gives status and output on one connection, with resets applied', async () => {
  const { gate, open } = newGate(api);
  const [urls, statuses, outputs] = [[], [], []];
  const counted = createClient({ url: api.url, fetch: (url, init) => urls.push(url) && fetch(url, init) });
  const onStatus = ({ status }) => statuses.push(status);
  const shown = [];
  const onOutput = (values, unchanged) => {
    shown.splice(unchanged, shown.length, ...values.slice(unchanged));
    outputs.push([...shown]);
    if (values.includes('draft')) open();
  };
  await counted.run('revise', { gate }, { onStatus, onOutput });
  expect(outputs).toContainEqual([{ status: 'failed' }, 'draft']);
  expect([shown, statuses.at(-1)]).toEqual([[{ status: 'failed' }, 'final'], 'succeeded']);
  expect(urls.filter((url) => url.includes('/events'))).toHaveLength(1);
});

test('watch takes no value for an operation, output tells of a reset, and logs go on from a page', async () => {
  const handle = await client().submit('revise');
  const [watched, read] = [[], []];
  for await (const operation of handle.watch()) watched.push(operation);
  expect([watched.every(({ id }) => id === handle.id), watched.at(-1).status]).toEqual([true, 'succeeded']);
  for await (const event of handle.output({ after: 2 })) read.push(event);
  expect(read).toEqual([
    { type: 'reset', keep: 1 },
    { type: 'output', position: expect.any(Number), value: 'final' },
  ]);
  const { logs, next } = await handle.logs();
  expect(logs.at(-1)).toMatchObject({ message: 'final', attempt: 2 });
  expect(await handle.logs({ after: next, wait: true })).toEqual({ logs: [], next, done: true });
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

test('uploads arrive as they were given, with their progress', async () => {
  const seen = [];
  const name = 'é "a"\\b.csv';
  const uploads = { data: new File(['a,\r\n--'], name), extra: new Uint8Array(9).subarray(2) };
  const result = await client().run('inspect', { n: 1 }, { uploads, onUpload: (progress) => seen.push(progress) });
  expect(result).toEqual({ input: { n: 1 }, name, type: 'text/csv', text: 'a,\r\n--', extra: 7 });
  expect(seen.at(-1).done).toBe(seen[0].total);
  expect(await client().run('inspect', undefined, { uploads: { data: '', extra: undefined } })).toEqual({
    input: {},
    name: 'data',
    type: 'text/plain',
    text: '',
  });
});

test('an upload that is too large, no file, or unreadable is refused, and uses no number', async () => {
  const path = join(tempFolder(), 'changed');
  writeFileSync(path, 'a');
  const changed = await openAsBlob(path);
  writeFileSync(path, 'ab');
  const sender = client().sender();
  const submit = (data) => sender.submit('inspect', {}, { uploads: { data } });
  await expect(submit(new Uint8Array(20e6))).rejects.toMatchObject({ code: 'too_large' });
  await expect(submit({ path })).rejects.toThrow('must be a Blob');
  await expect(submit(changed)).rejects.toThrow('cannot be read');
  expect(sender.next).toBe(1);
});

test('a batch gives its outcomes in order, with links that work', async () => {
  const batch = await client().batch('greet', [{ name: 'Ada' }, { name: 'Bö' }]);
  const cards = [];
  for await (const { result } of client().batchOperation(batch.id).outcomes())
    cards.push(await (await fetch(result.card.url)).text());
  expect(cards).toEqual(['Hello, Ada!', 'Hello, Bö!']);
  expect(await batch.result()).toMatchObject({ succeeded: 2, failed: 0 });
  expect((await client().list({ parent: batch.id })).operations).toHaveLength(2);
});

test('a batch whose inputs are wrong, or break off, stores nothing', async () => {
  async function* breaking() {
    yield 'a'.repeat(100_000);
    throw new RangeError('The cursor broke.');
  }
  const options = { tags: ['unstored'] };
  await expect(client().batch('echo', breaking(), options)).rejects.toThrow(RangeError);
  await expect(client().batch('echo', [1, 1n], options)).rejects.toThrow(/^Line 2: .*JSON/);
  await expect(client().batch('greet', new Set([{ name: '' }, {}]), options)).rejects.toThrow(/^Line 2: .*name/);
  await expect(client().batch('echo', 'text')).rejects.toThrow('as an array');
  expect((await client().list({ tag: 'unstored' })).operations).toEqual([]);
});

test('tags and times arrive as they were given', async () => {
  const tags = ['a,b', '"q"', ' ключ\\'];
  const at = new Date(Date.now() + 3_600_000);
  const { id } = await client().submit('echo', 1, { tags, at });
  const { operations } = await client().list({ tag: tags[2], since: new Date(0), until: at });
  expect(operations).toMatchObject([{ id, tags, waitsFor: 'delay' }]);
  await expect(client().submit('echo', 1, { at: new Date(Number.NaN) })).rejects.toThrow('Invalid Date');
});

test("a tenant's schedule is put, read, listed and deleted", async () => {
  const [{ schedules }, acme] = [client(), { tenant: 'acme' }];
  const put = await schedules.put('a@b', { task: 'greet', cron: '0 0 1 1 *', input: { name: 'Ada' } }, acme);
  expect([await schedules.get('a@b', acme), await schedules.list(acme)]).toEqual([
    put,
    { schedules: [put], next: null },
  ]);
  await expect(schedules.delete('a@b')).rejects.toMatchObject({ code: 'not_found' });
  await schedules.delete('a@b', acme);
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

test('it is served as one module, under 9 kB when gzipped', async () => {
  const { text, headers } = await api.get('/client.js');
  expect(headers.get('content-type')).toMatch(/^text\/javascript/);
  expect(gzipSync(text).length).toBeLessThan(9000);
});

test.skipIf(!findChromium())('it runs in a browser, from a listed origin and no other', async () => {
  const folder = tempFolder();
  const [listed, other] = [await servePages(folder, untilTestEnds), await servePages(folder, untilTestEnds)];
  const server = await (await deployment({ tasks, env: { RAINCHECK_KEYS: 'acme:A' } })).serve('--cors', listed);
  // The other origin may not import the server's script, so it has a copy.
  writeFileSync(join(folder, 'client.js'), (await server.get('/client.js')).text);
  const load = `import('${server.url}/client.js').catch(() => location.origin !== '${listed}' && import('./client.js'))`;
  writeFileSync(join(folder, 'index.html'), `<script type="module">Object.assign(window, await ${load})</script>`);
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

  await page.goto(listed);
  await page.waitForFunction('window.createClient');
  const { token } = await createClient({ url: server.url, key: 'A' }).token({ task: 'inspect', ttl: 60_000 });
  const inPage = await page.evaluate(`(async () => {
    const client = createClient(${JSON.stringify({ url: server.url, key: token })});
    const uploads = { data: new File(['a,b'], 'é.csv') };
    let left;
    const onUpload = ({ done, total }) => (left = total - done);
    const results = [await client.run('inspect', 1, { uploads }), await client.run('inspect', 1, { uploads, onUpload })];
    const refused = await client.submit('inspect', 1, { uploads, onUpload, priority: 1 }).catch((error) => error.code);
    const batch = await createClient(${JSON.stringify({ url: server.url, key: 'A' })}).batch('echo', new Set(['é']));
    return [...results, left, refused, (await batch.outcomes().next()).value.result];
  })()`);
  const sent = { name: 'é.csv', text: 'a,b' };
  expect(inPage).toMatchObject([sent, sent, 0, 'forbidden', 'é']);
});
