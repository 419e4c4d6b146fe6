/** Large inputs, numbers and defaults, over each protocol. The stress case `large-inputs` has the timings. */
import { randomUUID } from 'node:crypto';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { z } from 'zod';
import { toValue } from '../../src/api/grpc/value.js';
import { encodeValue } from '../../src/api/xml-rpc/encode.js';
import { task } from '../../src/index.js';
import { derivedId } from '../../src/lifecycle/ids.js';
import { createTestRaincheck } from '../../src/testing/index.js';
import { tasksClient } from '../protocols/grpc-client.js';
import { endedId, newGate, sharedServer } from '../rest/shared-server.js';
import { deployment } from '../rig/deployment.js';
import { grpcAddressOf } from '../services/grpcurl.js';

const TASKS = join(import.meta.dirname, 'tasks.ts');
const api = sharedServer(['--grpc-port', '0', '--max-body', '4mb'], {}, TASKS);
const padding = 'x'.repeat(200_000);

const jsonRpc = (name: string, text: string) =>
  api.send('/v1/rpc', `{"jsonrpc":"2.0","id":1,"method":"operations.submit","params":["${name}",${text}]}`);
const xmlRpc = (name: string, value: string) =>
  api.send(
    '/RPC2',
    `<methodCall><methodName>operations.submit</methodName><params><param><value>${name}</value></param><param>${value}</param></params></methodCall>`,
  );

async function grpc(name: string, input: unknown): Promise<string> {
  const { client } = tasksClient(await grpcAddressOf(api));
  return new Promise((resolve) =>
    client.submit({ task: name, input: toValue(input) }, (error, operation) =>
      resolve(error?.details ?? operation.name),
    ),
  );
}

/** Each returns text that contains the operation's id, or the error. */
const PROTOCOLS = Object.entries({
  REST: async (name, input) => (await api.post(`/v1/tasks/${name}`, input)).text,
  'JSON-RPC': async (name, input) => (await jsonRpc(name, JSON.stringify(input))).text,
  'XML-RPC': async (name, input) => (await xmlRpc(name, encodeValue(input, true))).text,
  gRPC: grpc,
});

test.each(PROTOCOLS)(
  '%s: a large input is checked in another process, and a flood is cut short',
  async (_name, submit) => {
    const checkedBy = async (input) => (await api.result(/[\da-f-]{36}/.exec(await submit('checked', input))[0])).body;
    expect(await checkedBy({})).toBe(api.pid);
    expect(await checkedBy({ padding })).toSatisfy((pid) => Number.isInteger(pid) && pid !== api.pid);
    expect(await submit('rows', { rows: Array(80_000).fill({}) })).toMatch(/input\.rows\[0\]\.a: .*and many more/);
  },
);

test('a large body that is broken gets the same refusal as a small one', async () => {
  expect((await api.send('/v1/tasks/echo', `["${padding}",`)).body.detail).toContain('not valid JSON');
  expect(await jsonRpc('echo', `["${padding}",`)).toMatchObject({ status: 200, body: { error: { code: -32700 } } });
  expect((await xmlRpc('echo', `<value>${padding}`)).text).toContain('-32700');
  expect((await jsonRpc('echo', `1,{"delay":[${Array(2000).fill(0)}]}`)).body.error.data.code).toBe('too_large');
});

test('after a refusal, a medium input also goes to a checker process, so that many of them cannot add up', async () => {
  const medium = { rows: Array(100).fill({}) };
  const server = await (await deployment({ tasks: TASKS })).serve();
  expect((await server.run('checked', medium)).body).toBe(server.pid);
  expect((await server.post('/v1/tasks/rows', medium)).status).toBe(400);
  expect((await server.run('checked', medium)).body).toSatisfy((pid) => Number.isInteger(pid) && pid !== server.pid);
});

test('a check that ends its process is refused, and the next has a new one', async () => {
  const { status, body } = await api.post('/v1/tasks/checked', { fill: true, padding });
  expect([status, body.detail]).toEqual([400, expect.stringContaining('too much memory or time')]);
  await api.submit('checked', { padding });
});

test("while one tenant's checks are stuck, another's go on", async () => {
  const env = { RAINCHECK_KEYS: 'acme:A,globex:G' };
  const server = await (await deployment({ tasks: TASKS, env })).serve('--workers', '0');
  const { gate, open } = newGate(server);
  const stuck = Array.from({ length: 5 }, () => server.as('A').submit('checked', { gate, padding }));
  await expect.poll(() => existsSync(`${gate}.reached`)).toBe(true);
  await server.as('A').submit('checked');
  await server.as('G').submit('checked', { padding });
  open();
  await Promise.all(stuck);
});

test.each(['9007199254740993e0', '1e-999'])('%s is refused on each protocol that has it as text', async (literal) => {
  const answers = await Promise.all([
    api.send('/v1/tasks/echo', literal),
    api.send('/v1/tasks/echo', `["${padding}",${literal}]`),
    jsonRpc('echo', literal),
    xmlRpc('echo', `<value><double>${literal}</double></value>`),
  ]);
  for (const { text } of answers) expect(text).toContain('cannot be held exactly');
});

test.each([{}, { padding }])(
  'identity, order, each attempt, a retry and a repeat see one default (%#)',
  async (sent) => {
    const key = { 'idempotency-key': randomUUID() };
    const id = await endedId(api, 'ticket', sent, key);
    await api.post(`/v1/operations/${id}/retry`);
    const { body: ticket } = await api.result(id);
    const thrown = expect.stringContaining(ticket);
    expect((await api.attempts(id)).map(({ error }) => error?.detail)).toEqual([thrown, thrown, undefined]);
    expect(id).toBe(derivedId('default', 'ticket', ticket));
    expect((await api.get(`/v1/streams/ticket/${ticket}`)).body.outcomes.at(-1).id).toBe(id);
    expect(await api.submit('ticket', sent, key)).toBe(id);
    expect((await api.get(`/v1/operations/${id}?include=input`)).body.input).toEqual(sent);
  },
);

test('each tick of a schedule has defaults of its own', async () => {
  const input = z.object({ id: z.string().default(randomUUID) });
  const hourly = task({ name: 'hourly', input, schedule: { cron: '0 * * * *' }, run: ({ id }) => id });
  const raincheck = await createTestRaincheck({ tasks: [hourly] });
  onTestFinished(() => raincheck.close());
  await raincheck.advance('2h');
  const results = await Promise.all((await raincheck.list()).map(({ id }) => raincheck.result(id)));
  expect(new Set(results).size).toBe(2);
});
