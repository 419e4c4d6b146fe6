/** Both revisions, as their official clients speak them. */
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { newGate, sharedServer } from '../rest/shared-server.js';
import { TOOLS } from '../services/tools.js';
import { hasClients, KEYS, legacyClient, MCP_TASKS, MODERN, modernClient, startTask, taskResult } from './clients.js';

const server = sharedServer([], KEYS, MCP_TASKS);
const acme = () => ({ url: server.url, key: 'ACME' });

async function streamed(client, name: string, args: object = {}) {
  const messages = [];
  for await (const message of client.experimental.tasks.callToolStream({ name, arguments: args }))
    messages.push(message);
  return messages;
}

describe.skipIf(!hasClients)('2025-11-25', () => {
  test('a tool runs as a task whose id is the operation, and its files are resource links', async () => {
    const client = await legacyClient(acme());
    const { tools } = await client.listTools();
    expect(tools[0]).toMatchObject({
      name: 'greet',
      description: 'Writes a card.',
      inputSchema: { type: 'object', properties: { name: { type: 'string', minLength: 1 } }, required: ['name'] },
      execution: { taskSupport: 'optional' },
    });
    const messages = await streamed(client, 'greet', { name: 'Ada' });
    const [{ task }, { result }] = [messages[0], messages.at(-1)];
    expect(task).toMatchObject({ status: 'working', ttl: null });
    expect(await server.as('ACME').operation(task.taskId)).toMatchObject({ task: 'greet', status: 'succeeded' });
    expect(messages.at(-2).task).toMatchObject({ status: 'completed', ttl: expect.closeTo(7 * 86_400_000, -6) });
    expect(result._meta['io.modelcontextprotocol/related-task']).toEqual({ taskId: task.taskId });

    const [text, card, picture] = result.content;
    expect(JSON.parse(text.text)).toEqual(result.structuredContent);
    const uri = result.structuredContent.card.url;
    expect(card).toMatchObject({ type: 'resource_link', uri, name: 'my card.txt', size: 11 });
    expect(await (await fetch(uri)).text()).toBe('Hello, Ada!');
    expect((await client.readResource({ uri })).contents).toEqual([
      { uri, mimeType: card.mimeType, text: 'Hello, Ada!' },
    ]);
    const shown = await client.callTool({ name: '_raincheck_file', arguments: { url: picture.uri } });
    expect(shown.content).toEqual([{ type: 'image', mimeType: 'image/png', data: 'iVBORw0KGgo=' }]);
    expect((await client.experimental.tasks.listTasks()).tasks[0].taskId).toBe(task.taskId);
  });

  test("a failure is a failed task, whose result is the tool's error", async () => {
    const client = await legacyClient(acme());
    const id = await startTask(client, 'fail');
    const { isError, content } = await taskResult(client, id);
    expect([isError, content[0].text]).toEqual([true, expect.stringContaining('(no_stock): There are none left.')]);
    expect(await client.experimental.tasks.getTask(id)).toMatchObject({ status: 'failed' });
    await expect(startTask(client, 'greet', { name: 7 })).rejects.toThrow(/-32602.*input\.name: .*expected string/);
  });

  test('a task is canceled once, and then has an error for its result', async () => {
    const client = await legacyClient(acme());
    const id = await startTask(client, 'slow', { gate: newGate(server).gate });
    const blocked = taskResult(client, id);
    expect(await client.experimental.tasks.cancelTask(id)).toMatchObject({ taskId: id, status: 'cancelled' });
    expect(await blocked).toMatchObject({ isError: true, _meta: { 'raincheck/error': { code: 'canceled' } } });
    await expect(client.experimental.tasks.cancelTask(id)).rejects.toMatchObject({ code: -32602 });
  });

  test('a declared signal is input_required, and the filled form is its value', async () => {
    const forms = [];
    const client = await legacyClient(acme(), (form) => {
      forms.push(form);
      return { action: 'accept', content: { ok: true, lines: '[1, 2]' } };
    });
    const messages = await streamed(client, 'order');
    expect(messages.at(-2).task.status).toBe('input_required');
    expect(messages.at(-1).result.structuredContent).toEqual({ approval: { ok: true, lines: [1, 2] } });
    expect(forms).toMatchObject([
      {
        message: 'Task "order" waits for "approval". Ship it?',
        requestedSchema: { properties: { ok: { type: 'boolean' }, lines: { type: 'string' } }, required: ['ok'] },
        _meta: { 'io.modelcontextprotocol/related-task': { taskId: messages[0].task.taskId } },
      },
    ]);
  });

  test('a form is withdrawn when its signal comes another way', async () => {
    let withdrawn = false;
    const client = await legacyClient(acme(), async (_form, { signal }) => {
      signal.addEventListener('abort', () => {
        withdrawn = true;
      });
      await server.as('ACME').post(`/v1/operations/${id}/signals/approval`, { ok: false });
      return new Promise(() => {});
    });
    const id = await startTask(client, 'order');
    expect((await taskResult(client, id)).structuredContent).toEqual({ approval: { ok: false } });
    await expect.poll(() => withdrawn).toBe(true);
  });

  test('a call without a task gets progress, and then the result', async () => {
    const client = await legacyClient(acme());
    const { gate, open } = newGate(server);
    const reports = [];
    const onprogress = (report) => reports.push(report) && report.progress === 1 && open();
    const result = await client.callTool({ name: 'slow', arguments: { gate } }, undefined, { onprogress });
    expect(result.structuredContent).toEqual({ attempt: 1 });
    const message = `Operation ${result._meta['raincheck/operation']} is running: 1 of 2, half way.`;
    expect(reports.at(-1)).toEqual({ progress: 1, total: 2, message });
    expect(reports.every(({ progress }, at) => at === 0 || progress > reports[at - 1].progress)).toBe(true);
  });

  test('a client without tasks answers a signal with a tool', async () => {
    const client = await legacyClient(acme());
    const { structuredContent, content } = await client.callTool({ name: 'order' });
    const { id, signals } = structuredContent.pending;
    expect(signals).toMatchObject([{ name: 'approval', schema: { required: ['ok'] } }]);
    expect(content[0].text).toContain(`Call _raincheck_signal with {"id":"${id}","name":"approval"`);
    const answer = (value) =>
      client.callTool({ name: '_raincheck_signal', arguments: { id, name: 'approval', value } });
    expect(await answer({ ok: 'yes' })).toMatchObject({
      isError: true,
      content: [{ text: expect.stringContaining('value.ok') }],
    });
    expect((await answer({ ok: true })).structuredContent).toEqual({ approval: { ok: true } });
  });

  test('a wait goes on though a signal is open, until another opens', async () => {
    const client = await legacyClient(acme());
    const { structuredContent, content } = await client.callTool({ name: 'stoppable' });
    const { id } = structuredContent.pending;
    expect(content[0].text).toContain(`without sending a signal, call _raincheck_wait with {"id":"${id}"}`);
    const signalsAfter = async (args, options?) =>
      (
        await client.callTool({ name: '_raincheck_wait', arguments: args }, undefined, options)
      ).structuredContent.pending.signals.map(({ name }) => name);
    expect(await signalsAfter({ id, seconds: 0 })).toEqual(['stop']);
    const onprogress = () => server.as('ROOT').post(`/v1/operations/${id}/signals/go`, true);
    expect(await signalsAfter({ id }, { onprogress })).toEqual(['stop', 'approval']);
  });

  test.each([
    ['text_upper', { input: 'é\n"' }, { result: 'É\n"' }],
    ['nothing', {}, { result: null }],
    ['gaps', {}, { result: ['a', null] }],
    ['a_b', {}, { result: 'underscore' }],
    ['a:b', {}, { result: 'colon' }],
    ['length', { _input: [1, 2] }, { result: 2 }],
    ['echo', { input: 1, _input: null }, { input: 1 }],
    ['echo', { _input: [null] }, { result: [null] }],
  ])('%s maps %j to its input, and its result to %j', async (name, args, expected) => {
    const client = await legacyClient(acme());
    expect((await client.callTool({ name, arguments: args })).structuredContent).toEqual(expected);
  });
});

describe.skipIf(!hasClients)('2026-07-28', () => {
  const start = async (tasks, name: string, args = {}) => (await tasks.callTool({ name, arguments: args })).task.taskId;

  test('a call becomes a task, which holds its result when it is completed', async () => {
    const { client, tasks } = await modernClient(acme());
    expect(client.getServerVersion()).toMatchObject({ name: 'raincheck', version: expect.stringMatching(/^\d/) });
    const id = await start(tasks, 'greet', { name: 'Ada' });
    await server.as('ACME').ended(id);
    const { status, result } = await tasks.waitFor(id);
    expect([status, result.structuredContent.text]).toEqual(['completed', 'Hello, Ada!']);
    expect((await client.readResource({ uri: result.content[1].uri })).contents[0].text).toBe('Hello, Ada!');
  });

  test("a tool's own error is a completed task, and bad arguments are an error at once", async () => {
    const { tasks } = await modernClient(acme());
    const id = await start(tasks, 'fail');
    await server.as('ACME').ended(id);
    expect(await tasks.get(id)).toMatchObject({ status: 'completed', result: { isError: true } });
    const { result } = await tasks.callTool({ name: 'greet', arguments: {} });
    expect([result.isError, result.content[0].text]).toEqual([
      true,
      expect.stringMatching(/input\.name: .*Correct it/),
    ]);
  });

  test('signals are input requests, and a refused answer is asked for again under a new key', async () => {
    const { tasks } = await modernClient(acme());
    const id = await start(tasks, 'pair');
    const asked = async () => Object.keys((await tasks.get(id)).inputRequests ?? {});
    const accept = (value) => ({ action: 'accept', content: { value } });
    await expect.poll(asked).toHaveLength(2);
    const [first, right] = await asked();
    await tasks.update(id, { [first]: accept('one'), other: accept(1) });
    // That key has had its answer.
    await tasks.update(id, { [first]: accept(3) });
    const [left, stillRight] = await asked();
    expect([left === first, stillRight]).toEqual([false, right]);
    expect((await tasks.get(id)).inputRequests[left].params.message).toContain('does not fit the signal "left"');
    // The second answer comes while the first has woken the handler, and the third is too late.
    for (const responses of [{ [left]: accept(1) }, { [right]: accept('r') }, { [left]: accept(2) }])
      await tasks.update(id, responses);
    await server.as('ACME').ended(id);
    expect((await tasks.get(id)).result.structuredContent).toEqual({ result: [1, 'r'] });
  });

  test('a wait for an undeclared signal asks the client for nothing, and can be canceled', async () => {
    const { tasks } = await modernClient(acme());
    const id = await start(tasks, 'invoice');
    await expect.poll(async () => (await tasks.get(id)).statusMessage).toContain('waits for a signal');
    await tasks.update(id, { 'paid/0/a': { action: 'accept', content: { value: 'true' } } });
    expect(await tasks.get(id)).toMatchObject({ status: 'working', ttlMs: null });
    await tasks.cancel(id);
    await tasks.cancel(id);
    expect((await tasks.get(id)).status).toBe('cancelled');
  });

  test('a client without the extension gets the result itself', async () => {
    const { client } = await modernClient(acme(), { withTasks: false });
    const { content, structuredContent } = await client.callTool({ name: 'text_upper', arguments: { input: 'a' } });
    expect([content, structuredContent]).toEqual([[{ type: 'text', text: 'A' }], { result: 'A' }]);
  });

  test("the extension's own package runs a task through its input request, and a refused answer", async () => {
    const { createTaskSessionFromClient } = await import(
      join(TOOLS, '@modelcontextprotocol/ext-tasks/dist/client/index.js')
    );
    const { client } = await modernClient(acme(), { withTasks: false });
    const session = createTaskSessionFromClient(client, {
      endpointId: 'test',
      v2RequestFraming: {
        protocolVersion: MODERN,
        clientInfo: { name: 'test', version: '1' },
        clientCapabilities: { elicitation: {} },
      },
      async rawDispatch({ method, params }) {
        const headers = {
          'mcp-protocol-version': MODERN,
          'mcp-method': method,
          'mcp-name': params.name ?? params.taskId,
        };
        const { body } = await server.as('ACME').post('/mcp', { jsonrpc: '2.0', id: 1, method, params }, headers);
        return body.error ? { kind: 'error', error: body.error } : { kind: 'result', result: body.result };
      },
      onInputRequest: async ({ params }) => ({
        action: 'accept',
        content: { value: params.message.includes('was not taken') ? 'ABC' : 'abc' },
      }),
    });
    const { outcome } = await (await session.callTool('coupon', {})).settle();
    await session.close();
    expect(outcome).toMatchObject({ status: 'completed', result: { structuredContent: { code: 'ABC' } } });
  });
});
