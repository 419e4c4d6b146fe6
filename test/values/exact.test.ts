/** Each place where a JavaScript value becomes JSON follows the rule that `src/protocol/plain.test.ts` tests. */
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { createClient } from '../../src/client/index.js';
import { command, task } from '../../src/index.js';
import { derivedId } from '../../src/lifecycle/ids.js';
import { createTestRaincheck } from '../../src/testing/index.js';
import { tempFolder } from '../rig/process.js';

async function open(options, store?: string) {
  const raincheck = await createTestRaincheck({
    tasks: [task({ name: 't', run: (input) => input, ...options })],
    store,
  });
  onTestFinished(() => raincheck.close());
  return raincheck;
}

const rich = { seen: new Map([['a', new Set([1])]]), scores: Float32Array.of(0.5), why: new RangeError('Far.') };
const plain = { seen: { a: [1] }, scores: [0.5], why: { name: 'RangeError', message: 'Far.' } };
const lossy = { rows: [{ mean: Number.NaN }] };

test.each([
  ['returned', (value) => () => value],
  ['given by ctx.transaction', (value) => (_input, ctx) => ctx.transaction(() => value)],
])('a result that is %s is converted, or fails with its path', async (_how, returning) => {
  const run = async (value) => (await open({ run: returning(value) }, `sqlite:${join(tempFolder(), 'a.db')}`)).run('t');
  expect(await run(rich)).toEqual(plain);
  await expect(run(lossy)).rejects.toMatchObject({
    error: { code: 'invalid_output', message: expect.stringContaining('result.rows[0].mean is NaN') },
  });
});

test('an input is converted, or refused with its path', async () => {
  const raincheck = await open({});
  const refusal = { code: 'invalid_input', message: expect.stringContaining('input.rows[0].mean is NaN') };
  expect(await raincheck.run('t', rich)).toEqual(plain);
  await expect(raincheck.submit('t', lossy)).rejects.toMatchObject(refusal);

  const fetch = async (_url, { body }) => Response.json({ id: body });
  const client = createClient({ url: 'http://localhost', fetch });
  expect(JSON.parse((await client.submit('t', rich)).id)).toEqual(plain);
  await expect(client.submit('t', lossy)).rejects.toMatchObject(refusal);
});

test('a command is given what the schema put out, by the same rule', async () => {
  const input = { '~standard': { validate: (sent) => ({ value: new Set(sent) }) } };
  expect(await (await open({ input, run: command('cat') })).run('t', [1, 1, 2])).toEqual([1, 2]);
});

test('an identity tells maps apart, refuses what it cannot, and keeps the ids that are stored', async () => {
  const idOf = async (identity) => (await (await open({ identity: () => identity })).submit('t')).id;
  expect(await idOf(new Map([['a', 1]]))).toBe(await idOf({ a: 1 }));
  await expect(idOf({ pattern: /a/ })).rejects.toThrow('identity.pattern is a RegExp');
  await expect(idOf([new Date('soon')])).rejects.toThrow('identity[0] is an invalid Date');
  const accepted = { b: new Uint8Array(12), a: [new Date(0), undefined, Buffer.from('a')], c: undefined };
  expect(await idOf(accepted)).toBe(derivedId('default', 't', accepted));
});

test('"6M" is ambiguous as an option, a setting, a delay and a step of the clock', async () => {
  const raincheck = await open({});
  await expect(open({ keepFor: '6M' })).rejects.toThrow('"6M" is ambiguous');
  await expect(createTestRaincheck({ tasks: [], gapTimeout: '6M' })).rejects.toThrow('"6M" is ambiguous');
  await expect(raincheck.submit('t', {}, { delay: '6M' })).rejects.toThrow('"6M" is ambiguous');
  await expect(raincheck.advance('6M')).rejects.toThrow('"6M" is ambiguous');
});
