/** `raincheck mcp`, started as a desktop client starts it: in the root folder, with few variables. */
import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { newGate } from '../rest/shared-server.js';
import { ROOT, raincheck, tempFolder, untilTestEnds } from '../rig/process.js';
import { NO_AWS_ACCOUNT } from '../rig/raincheck.js';
import { startProgram } from '../services/program.js';
import { hasClients, legacyClient, modernClient, startTask, taskResult } from './clients.js';

function project() {
  const folder = tempFolder();
  mkdirSync(join(folder, 'src'));
  writeFileSync(join(folder, 'package.json'), '{}');
  writeFileSync(join(folder, '.env'), 'GREETING=hello\n');
  const tasksFile = join(folder, 'src/tasks.ts');
  writeFileSync(tasksFile, `export * from ${JSON.stringify(join(ROOT, 'test/mcp/noisy-tasks.ts'))};`);
  const stdio = (...flags: string[]) => ({
    command: process.execPath,
    args: [join(ROOT, 'dist/cli/main.js'), 'mcp', tasksFile, ...flags],
    env: { PATH: process.env.PATH, ...NO_AWS_ACCOUNT },
    cwd: '/',
    stderr: 'ignore',
  });
  return { folder, stdio };
}

test('only the protocol reaches standard output, and the end of the input ends the process', async () => {
  const { folder, stdio } = project();
  const { command, args, env, cwd } = stdio('--grace', '100ms', '--max-body', '1kb');
  const server = startProgram(command, args, untilTestEnds, { env, cwd });
  const send = (message: object) => server.stdin.write(`${JSON.stringify({ jsonrpc: '2.0', ...message })}\r\n`);
  const call = (id: string, name: string, args?: object, _meta?: object) =>
    send({ id, method: 'tools/call', params: { name, arguments: args, _meta } });
  const { gate } = newGate({ folder });
  server.stdin.write('\nnot JSON\n');
  send({ id: 'invalid', method: 'ping', params: [1] });
  call('noisy', 'noisy');
  call('large', 'echo', { text: 'x'.repeat(50_000) });
  call('dropped', 'slow', { gate });
  send({ method: 'notifications/cancelled', params: { requestId: 'dropped' } });
  call('cut short', 'slow', { gate }, { progressToken: 'p' });
  await Promise.all([server.printed(/"id":"noisy"/), server.printed(/half way/)]);
  server.stdin.end();

  const { code, stdout, stderr } = await server.closed;
  const messages = stdout.match(/.+/g).map((line) => JSON.parse(line));
  const answers = Object.fromEntries(messages.filter(({ method }) => !method).map((answer) => [answer.id, answer]));
  expect([code, Object.keys(answers).sort()]).toEqual([0, ['cut short', 'invalid', 'large', 'noisy', 'undefined']]);
  expect(answers).toMatchObject({
    undefined: { error: { code: -32700 } },
    invalid: { error: { code: -32600 } },
    noisy: { result: { structuredContent: { greeting: 'hello' } } },
    large: { result: { _meta: { 'raincheck/error': { code: 'too_large' } } } },
    'cut short': { result: { structuredContent: { pending: { id: expect.any(String) } } } },
  });
  for (const who of ['file', 'handler'])
    for (const way of ['console', 'descriptor', 'program']) expect(stderr).toContain(`${who} by ${way}`);
  expect(existsSync(join(folder, '.raincheck/raincheck.db'))).toBe(true);
});

test.skipIf(!hasClients)('two windows share one store, and files are read as resources', async () => {
  const { stdio } = project();
  const fillForm = ({ message }) => ({ action: 'accept', content: { ok: message.includes('value.ok') || 'yes' } });
  const [one, { client: other, tasks }] = await Promise.all([
    legacyClient({ stdio: stdio('--tenant', 'acme') }, fillForm),
    modernClient({ stdio: stdio('--workers', '0') }),
  ]);
  const hasSecret = async (client) => (await client.listTools()).tools.some(({ name }) => name === 'secret');
  expect([await hasSecret(one), await hasSecret(other)]).toEqual([false, true]);

  const id = await startTask(one, 'order');
  expect((await taskResult(one, id)).structuredContent).toEqual({ approval: { ok: true } });
  expect((await tasks.get(id)).result.structuredContent).toEqual({ approval: { ok: true } });

  const { uri } = (await one.callTool({ name: 'greet', arguments: { name: 'Ada' } })).content[1];
  expect(uri).toMatch(/^raincheck:/);
  expect((await other.readResource({ uri })).contents[0].text).toBe('Hello, Ada!');

  // Either would be a line past the 10 MiB on which the client closes the connection.
  const long = await one.callTool({ name: 'long', arguments: { length: 5_200_000 } });
  const path = `/v1/operations/${long._meta['raincheck/operation']}/result`;
  expect([long.isError, long.content[0].text]).toEqual([true, expect.stringContaining(path)]);
  const { url } = (await one.callTool({ name: 'zeros', arguments: { size: 1_800_000 } })).structuredContent;
  await expect(one.readResource({ uri: url })).rejects.toThrow('more than clients read from standard output');
  await Promise.all([one.close(), other.close()]);
});

test('a mistake in the command or the tasks file is explained on standard error', async () => {
  const cwd = tempFolder();
  writeFileSync(join(cwd, 'broken.ts'), 'throw new Error("Oops.");');
  expect(await Promise.all(['missing.ts', 'broken.ts'].map((file) => raincheck(['mcp', file], { cwd })))).toEqual([
    { code: 1, stdout: '', stderr: expect.stringContaining('Give its absolute path') },
    { code: 1, stdout: '', stderr: expect.stringMatching(/^Cannot load .*Oops\.\n$/) },
  ]);
});
