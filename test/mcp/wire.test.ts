/** What the official clients would never send, and who may see what. */

import { createRequire } from 'node:module';
import { describe, expect, test } from 'vitest';
import { sharedServer } from '../rest/shared-server.js';
import { apiAt } from '../rig/api.js';
import { deployment } from '../rig/deployment.js';
import { KEYS, MCP_TASKS, MODERN, MODERN_META, plainClient } from './clients.js';

const server = sharedServer(['--max-body', '1mb', '--cors', 'https://app.example'], KEYS, MCP_TASKS);
const as = (key: string) => plainClient(server.as(key));
const textOf = (result) => result.content[0].text;
const idOf = (result) => result._meta['raincheck/operation'];
const answer = (key: string, id: string, content: object) =>
  server.as(key).post('/mcp', { jsonrpc: '2.0', id, result: { action: 'accept', content } });

describe('the protocol', () => {
  test('initialize agrees on a version, and starts no session', async () => {
    const agreed = [];
    for (const protocolVersion of ['2025-11-25', '2025-06-18', '2024-11-05']) {
      const { body, headers } = await as('ACME').legacy('initialize', { protocolVersion });
      expect(headers.has('mcp-session-id')).toBe(false);
      agreed.push(body.result.protocolVersion);
    }
    expect(agreed).toEqual(['2025-11-25', '2025-06-18', '2025-11-25']);
    const notified = await server.as('ACME').post('/mcp', { jsonrpc: '2.0', method: 'notifications/initialized' });
    expect([notified.status, notified.text, (await server.as('ACME').get('/mcp')).status]).toEqual([202, '', 405]);
  });

  const versionKey = 'io.modelcontextprotocol/protocolVersion';
  const noTasks = { ...MODERN_META, 'io.modelcontextprotocol/clientCapabilities': {} };
  const future = { ...MODERN_META, [versionKey]: '2099-01-01' };
  test.each([
    ['legacy', 'tasks/update', {}, {}, 200, -32601],
    ['legacy', 'tasks/get', {}, {}, 200, -32602],
    ['legacy', 'tasks/list', { cursor: 'x' }, {}, 200, -32602],
    ['legacy', 'tools/call', { name: 'gret' }, {}, 200, -32602],
    ['legacy', 'tools/call', { name: 'echo', arguments: [] }, {}, 200, -32602],
    ['legacy', 'tools/call', { name: '_raincheck_wait', task: {} }, {}, 200, -32601],
    ['legacy', 'resources/read', { uri: 'file:///tasks.ts' }, {}, 200, -32602],
    ['legacy', 'ping', {}, { 'mcp-protocol-version': '1999-01-01' }, 400, -32022],
    ['legacy', 'tools/list', {}, { 'mcp-protocol-version': MODERN }, 400, -32602],
    ['modern', 'tasks/result', {}, {}, 404, -32601],
    ['modern', 'tools/list', { _meta: future }, { 'mcp-protocol-version': '2099-01-01' }, 400, -32022],
    ['modern', 'tools/list', { _meta: { [versionKey]: MODERN } }, {}, 400, -32602],
    ['modern', 'tools/list', {}, { 'mcp-protocol-version': '2025-11-25' }, 400, -32020],
    ['modern', 'tools/list', {}, { 'mcp-method': 'tools/call' }, 400, -32020],
    ['modern', 'tools/call', { name: 'echo' }, { 'mcp-name': 'greet' }, 400, -32020],
    ['modern', 'tasks/get', { taskId: 'é' }, { 'mcp-name': '=?base64?w6k=?=' }, 200, -32602],
    ['modern', 'tasks/get', { taskId: 'x', _meta: noTasks }, {}, 400, -32021],
  ])('%s %s %j with %j is a %i with %i', async (era, method, params, headers, status, code) => {
    const got = await as('ACME')[era](method, params, headers);
    expect([got.status, got.body.error.code, got.body.id]).toEqual([status, code, 1]);
  });

  test.each([
    ['{"jsonrpc":', -32700],
    ['[{"jsonrpc":"2.0","id":1,"method":"ping"}]', -32600],
    ['{"jsonrpc":"2.0","id":null,"method":"ping"}', -32600],
    ['{"id":1,"result":{}}', -32600],
  ])('%s is a 400 with %i', async (body, code) => {
    const got = await server.as('ACME').send('/mcp', body);
    expect([got.status, got.body.error.code, got.body.id]).toEqual([400, code, undefined]);
  });

  test.each([
    ['no version', '"method":"ping"', -32600],
    ['no method', '"jsonrpc":"2.0"', -32600],
    ['a list of params', '"jsonrpc":"2.0","method":"ping","params":[1]', -32600],
    ['a large list of params', `"jsonrpc":"2.0","method":"ping","params":["${'x'.repeat(200_000)}"]`, -32600],
    ['deep params', `"jsonrpc":"2.0","method":"ping","params":{"a":${'['.repeat(5000)}${']'.repeat(5000)}}`, -32700],
  ])('a request with %s is refused under its id', async (_, members, code) => {
    const got = await server.as('ACME').send('/mcp', `{${members},"id":"a"}`);
    expect([got.status, got.body.error.code, got.body.id]).toEqual([400, code, 'a']);
  });

  test('a bad cursor is explained in the words of MCP', async () => {
    expect((await as('ACME').legacy('tasks/list', { cursor: 'x' })).body.error.message).toContain('"nextCursor"');
  });

  test('a client that has not declared elicitation gets no form, and is told how to answer', async () => {
    const taskId = await server.as('ACME').submit('order');
    const task = async () => (await as('ACME').modern('tasks/get', { taskId })).body.result;
    await expect.poll(task).toMatchObject({ status: 'input_required' });
    const { inputRequests, statusMessage } = await task();
    expect([inputRequests, statusMessage]).toEqual([{}, expect.stringContaining('_raincheck_signal')]);
  });

  test('the API serves it when it is mounted under a prefix', async () => {
    // Node's own loader, since vitest's would spend seconds on the library.
    const { createRaincheck, task } = createRequire(import.meta.url)('../../dist/index.js');
    const card = task({ name: 'card', run: (_, ctx) => ctx.file('a.txt', 'A') });
    const { files } = await deployment();
    const raincheck = createRaincheck({
      tasks: [card],
      store: 'memory:',
      files,
      authenticate: false,
      logLevel: 'silent',
    });
    await raincheck.work();
    const respond = raincheck.fetch({ prefix: '/jobs', mcpWait: '40s' });
    const api = apiAt('http://localhost', { accept: 'text/event-stream' }, async (url, options) => {
      const response = await respond(new Request(url, options));
      return { status: response.status, headers: response.headers, text: await response.text() };
    });
    const params = { name: 'card', _meta: { progressToken: 1 } };
    const { text } = await api.post('/jobs/mcp', { jsonrpc: '2.0', id: 1, method: 'tools/call', params });
    const { uri } = JSON.parse(text.match(/\{.*"result".*/)[0]).result.content[1];
    expect([uri.startsWith('http://localhost/jobs/v1/files/'), (await api.get(uri)).text]).toEqual([true, 'A']);
    await raincheck.close();
  });
});

describe('arguments and results', () => {
  test('an id and an input are kept as they were written', async () => {
    const input = '{"b": 1.50, "a": "\\u0000\\ud800 \\"../../../v1/files/x"}';
    const body = `{"jsonrpc":"2.0","id":12345678901234567890,"method":"tools/call","params":{"name":"echo","arguments":${input}}}`;
    const got = await server.as('ACME').send('/mcp', body);
    expect(got.text).toContain('"id":12345678901234567890');
    expect(got.body.result.structuredContent).toEqual(JSON.parse(input));
    const stored = await server
      .as('ACME')
      .get(`/v1/operations/${got.headers.get('raincheck-operation')}?include=input`);
    expect(stored.text).toContain(input);
  });

  test("a caller's text cannot pose as a file", async () => {
    const url = `../../../v1/files/${crypto.randomUUID()}/${'t'.repeat(32)}/a.txt`;
    const { content } = await as('ACME').tool('echo', { name: 'a.txt', type: 'text/plain', size: 1, url });
    expect(content.map(({ type }) => type)).toEqual(['text']);
  });

  test.each([
    ['text_upper', { text: 'a' }, 'takes its whole input as the one argument "input"'],
    ['echo', { _input: 1, more: 2 }, '"_input" is the whole input'],
    ['echo', { _idempotencyKey: 7 }, 'An idempotency key is a string'],
    ['charge', {}, 'is exactly-once. Pass "_idempotencyKey"'],
    ['import', { label: 'a' }, 'needs the file "csv". Pass "_files"'],
    ['import', { label: 'a', _files: { csv: { base64: 'data:text/csv,a' } } }, 'is not base64'],
    ['import', { label: 'a', _files: { csv: {} } }, 'needs its content'],
    ['import', { label: 'a', _files: { csv: { text: 'x'.repeat(2000) } } }, 'The file "csv" is past its limit'],
    ['import', { label: 'a', _files: { input: { text: 'a' } } }, 'takes no file "input". Choose from: csv.'],
    ['echo', { _files: { csv: { text: 'a' } } }, 'Leave "_files" out.'],
    ['attach', { signed: true }, 'needs the file "scan" with this input. Pass "_files"'],
    ['_raincheck_wait', { taskId: 'a' }, 'There is no argument "taskId"'],
    ['_raincheck_wait', { id: crypto.randomUUID() }, 'It may have been deleted, or kept past its time.'],
  ])('%s says what is wrong with its arguments (%#)', async (name, args, advice) => {
    const result = await as('ACME').tool(name, args);
    expect([result.isError, textOf(result)]).toEqual([true, expect.stringContaining(advice)]);
  });

  test('a call that repeats a key gets the first operation', async () => {
    const first = await as('ACME').tool('charge', { _idempotencyKey: 'k' });
    const again = await as('ACME').tool('charge', {}, { 'raincheck/idempotencyKey': 'k' });
    expect([first.structuredContent, again.structuredContent]).toEqual([{ id: idOf(first) }, { id: idOf(first) }]);
    const header = await as('ACME').legacy('tools/call', { name: 'echo' }, { 'idempotency-key': 'k' });
    expect([header.status, header.body.detail]).toEqual([400, expect.stringContaining('raincheck/idempotencyKey')]);
  });

  test('an upload comes as text or as base64', async () => {
    const upload = async (csv) => (await as('ACME').tool('import', { label: 'a', _files: { csv } })).structuredContent;
    expect(await upload({ text: 'é', name: 'x.csv' })).toEqual({
      label: 'a',
      name: 'x.csv',
      type: 'text/csv',
      hex: 'c3a9',
    });
    expect(await upload({ base64: 'AP8=' })).toMatchObject({ name: 'csv', hex: '00ff' });
  });

  test('a large input or result is whole, but the text for a model is cut', async () => {
    const result = await as('ACME').tool('echo', { _input: 'x'.repeat(300_000) });
    expect(result.structuredContent.result).toHaveLength(300_000);
    expect(textOf(result).slice(99_999)).toMatch(/^x\n\n\[Cut after 100000 of 300000 characters/);
    expect(textOf(await as('ACME').tool('echo', { _input: 'x'.repeat(2 ** 20) }))).toContain('past the limit');
    const { url } = (await as('ACME').tool('file', { size: 600_000 })).structuredContent;
    expect(textOf(await as('ACME').tool('_raincheck_file', { url }))).toContain('Download it from its URL');
  });

  test('keepAfterFetch counts the result, and not a status', async () => {
    const taskId = await server.as('ACME').submit('brief');
    const keptMs = async () => Date.parse((await server.as('ACME').ended(taskId)).keptUntil) - Date.now();
    await keptMs();
    await as('ACME').legacy('tasks/get', { taskId });
    expect(await keptMs()).toBeGreaterThan(86_400_000);
    await as('ACME').modern('tasks/get', { taskId });
    await expect.poll(keptMs).toBeLessThan(61_000);
  });
});

describe('access', () => {
  /** What each way to reach an operation says of it. */
  async function everyWayTo(key: string, id: string, signal: string) {
    const client = as(key);
    const inputResponses = { [`${signal}/0/a`]: { action: 'accept', content: { ok: true, value: true } } };
    const answers = await Promise.all([
      ...['get', 'result', 'cancel'].map((verb) => client.legacy(`tasks/${verb}`, { taskId: id })),
      ...['get', 'update', 'cancel'].map((verb) => client.modern(`tasks/${verb}`, { taskId: id, inputResponses })),
      ...['wait', 'cancel'].map((verb) =>
        client.legacy('tools/call', { name: `_raincheck_${verb}`, arguments: { id } }),
      ),
      client.legacy('tools/call', { name: '_raincheck_signal', arguments: { id, name: signal, value: true } }),
      answer(key, `signal/${id}/${signal}/0/a`, { ok: true, value: true }),
    ]);
    const listed = (await client.legacy('tasks/list')).text.includes(id);
    return { listed, codes: [...new Set(answers.map(({ text }) => /"code":"(\w+)"/.exec(text)?.[1]))] };
  }
  const HIDDEN = { listed: false, codes: ['unknown_operation'] };
  const waiting = (id: string) =>
    expect.poll(async () => (await server.as('ROOT').operation(id)).waitsFor).toBe('signal');

  test("another tenant's operation does not exist, and nor does a built-in task's", async () => {
    const id = await server.as('ACME').submit('order');
    await waiting(id);
    expect(await everyWayTo('GLOBEX', id, 'approval')).toEqual(HIDDEN);
    await waiting(id);
    const batch = (await server.as('ACME').post('/v1/tasks/echo/batch', [1])).body.id;
    expect(await everyWayTo('ACME', batch, 'go')).toEqual(HIDDEN);
  });

  test('an internal task, and its operations, exist only for an admin', async () => {
    const names = async (key) => (await as(key).legacy('tools/list')).body.result.tools.map(({ name }) => name);
    expect(await names('ROOT')).toContain('secret');
    expect((await names('ACME')).filter((name) => /secret|^raincheck/.test(name))).toEqual([]);
    const { error } = (await as('ACME').legacy('tools/call', { name: 'secret' })).body;
    expect([error.code, error.message.split('secret').length]).toEqual([-32602, 2]);

    const parent = await server.as('ACME').submit('delegate');
    const child = (await server.as('ACME').result(parent)).body.id;
    await waiting(child);
    expect(await everyWayTo('ACME', child, 'go')).toEqual(HIDDEN);
    expect((await as('ROOT').legacy('tasks/get', { taskId: child })).body.result.status).toBe('input_required');
  });

  test('a tenant cannot send an undeclared signal, by a tool or by an invented request id', async () => {
    const id = await server.as('ACME').submit('invoice');
    await waiting(id);
    const byTool = await as('ACME').tool('_raincheck_signal', { id, name: 'paid', value: true });
    expect(textOf(byTool)).toContain('Only an admin may send "paid"');
    expect((await answer('ACME', `signal/${id}/paid/0/a`, { value: 'true' })).status).toBe(403);
    expect((await answer('ACME', 'other', {})).status).toBe(400);
    await waiting(id);
  });

  test('what a handler threw is shown only to an admin', async () => {
    const own = await as('ACME').tool('fail', { crash: true });
    expect([own.isError, JSON.stringify(own).includes('hunter2')]).toEqual([true, false]);
    expect(textOf(await as('ROOT').tool('_raincheck_wait', { id: idOf(own) }))).toContain('hunter2');
  });

  test('a foreign page is refused even with a key, and a listed one is served', async () => {
    const from = (origin: string) => as('ACME').legacy('ping', {}, { origin });
    const listed = await from('https://app.example');
    expect([listed.status, listed.headers.get('access-control-allow-origin')]).toEqual([200, 'https://app.example']);
    expect([(await from('https://other.example')).status, (await from(server.url)).status]).toEqual([403, 200]);
  });

  test('the limits on submits, polls, bodies and open requests hold', async () => {
    const limits = ['--submit-limit', '1', '--poll-limit', '1', '--max-body', '1kb', '--max-requests', '1'];
    const limited = await (await deployment({ tasks: MCP_TASKS })).serve(
      '--workers',
      '0',
      '--mcp-wait',
      '0',
      ...limits,
    );
    const client = plainClient(limited);
    /** Resolves to the first refusal, since a slow machine may earn more turns meanwhile. */
    async function firstRefusal(send: () => Promise<{ text: string }>) {
      for (let count = 0; count < 200; count++) {
        const { text } = await send();
        if (text.includes('rate_limited')) return JSON.parse(text);
      }
    }
    const { id, status } = (await client.tool('echo')).structuredContent.pending;
    expect(status).toBe('queued');
    expect((await firstRefusal(() => client.legacy('tools/call', { name: 'echo' }))).result.isError).toBe(true);
    const { error } = await firstRefusal(() => client.modern('tasks/get', { taskId: id }));
    expect(error).toMatchObject({ code: 429, data: { retryAfter: 1 } });
    expect((await client.legacy('tools/call', { name: 'echo', arguments: { a: 'x'.repeat(20_000) } })).status).toBe(
      413,
    );
    expect((await client.legacy('ping', {}, { origin: 'https://other.example' })).status).toBe(403);

    const hangUp = new AbortController();
    const blocked = () =>
      fetch(`${limited.url}/mcp`, {
        method: 'POST',
        headers: { 'content-type': 'application/json', accept: 'text/event-stream' },
        body: JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'tasks/result', params: { taskId: id } }),
        signal: hangUp.signal,
      });
    // A wait counts as a poll, so it is refused until the throttle has room again.
    const held = [];
    await expect
      .poll(async () => held[held.push(await blocked()) - 1].headers.get('content-type'))
      .toBe('text/event-stream');
    expect((await client.legacy('ping')).status).toBe(503);
    hangUp.abort();
    await expect.poll(async () => (await client.legacy('ping')).status).toBe(200);
    expect((await limited.get('/v1/operations')).body.operations.at(-1)).toMatchObject({ id, status: 'queued' });
  });
});
