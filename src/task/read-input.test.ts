import { randomBytes, randomUUID } from 'node:crypto';
import fc from 'fast-check';
import * as v from 'valibot';
import { afterEach, expect, test, vi } from 'vitest';
import { z } from 'zod';
import { parseJson } from '../protocol/json.js';
import { checkInput as checkAtSubmit } from './check-input.js';
import { checkStoredInput as checkAtAttempt } from './read-input.js';
import { readStored, sentText, withPins } from './stored-input.js';

afterEach(() => vi.useRealTimers());

/** Answers what `identity` saw, what is stored, and what an attempt sees an hour later. The clock stands still meanwhile. */
async function accept(input, sent: unknown, later = input) {
  vi.useFakeTimers({ toFake: ['Date'] });
  let seen: unknown;
  const identity = (value) => {
    seen = value;
    return 1;
  };
  const text = JSON.stringify(sent);
  const { pins } = await checkAtSubmit({ name: 't', input, identity }, parseJson(text), {
    tenant: 'a',
    repeatable: true,
  });
  const stored = withPins(text, pins);
  vi.setSystemTime(Date.now() + 3_600_000);
  return { seen, stored, attempt: await checkAtAttempt({ input: later }, stored) };
}

class Job {
  constructor(fields) {
    Object.assign(this, fields);
  }
}

const id = z.string().default(randomUUID);
const shuffled = (rows) => rows.toSorted((a, b) => a.id.localeCompare(b.id));

test.each<[string, unknown, unknown]>([
  ['a random one', z.object({ id }), {}],
  ["valibot's", v.object({ id: v.optional(v.string(), randomUUID) }), {}],
  ['one for null', v.object({ id: v.nullish(v.string(), randomUUID) }), { id: null }],
  ['the time', z.object({ at: z.number().default(() => Date.now()), on: z.date().default(() => new Date()) }), {}],
  [
    'nested ones',
    z.object({ job: z.object({ id, tags: z.array(z.string()).default(() => [randomUUID()]) }).prefault({}) }),
    {},
  ],
  ['those of rows', z.array(z.object({ id, n: z.number().default(1) })), [{}, { id: 'own' }, {}, { n: 2 }]],
  ['one with a transform after it', z.object({ id: id.transform((text) => `job-${text}`) }), {}],
  ['one that becomes a URL', z.object({ id: id.transform((text) => new URL(`http://a.test/${text}`)) }), {}],
  [
    'values that are not JSON',
    z.object({ salt: z.any().default(() => [randomBytes(4), BigInt(Date.now()), new Set([randomUUID()])]) }),
    {},
  ],
  [
    'one that is renamed',
    z.object({ at: z.number().default(() => Date.now()) }).transform(({ at }) => ({ stamp: at })),
    {},
  ],
  ['one that is all of the output', z.object({ id }).transform((job) => job.id), {}],
  [
    'one inside an instance',
    z.object({ id, on: z.date().default(() => new Date()) }).transform((job) => new Job(job)),
    {},
  ],
  [
    'one that changes what was sent',
    z.object({ id, name: z.string() }).transform((job) => ({ name: job.name + job.id })),
    { name: 'a' },
  ],
  [
    'those that order the rows',
    z.array(z.object({ id, n: z.number() })).transform(shuffled),
    Array.from({ length: 20 }, (_, n) => ({ n })),
  ],
  [
    'those that name the rows',
    z.object({
      rows: z.array(z.object({ id })).transform((rows) => Object.fromEntries(rows.map((row) => [row.id, row]))),
    }),
    { rows: [{}, {}] },
  ],
  ['a record with a random name', z.object({ tags: z.any().default(() => ({ [randomUUID()]: 1 })) }), {}],
  ['a fallback', z.object({ id: z.uuid().catch(randomUUID) }), { id: 'bad' }],
  ['one in a frozen object', z.object({ id }).readonly(), {}],
  [
    'one beside transforms',
    z.object({ id, n: z.number().transform((n) => n + 1), tags: z.array(z.string()).transform((all) => new Set(all)) }),
    { n: 1, tags: ['a'] },
  ],
])('a default is fixed: %s', async (_name, schema, sent) => {
  const { seen, stored, attempt } = await accept(schema, sent);
  expect(attempt).toStrictEqual(seen);
  expect(sentText(stored)).toBe(JSON.stringify(sent));
});

test('an input that gains nothing is stored as it was sent', async () => {
  const schema = z.object({ n: z.number().transform((n) => n + 1), on: z.coerce.date() });
  const { stored, attempt } = await accept(schema, { n: 1, on: 0, extra: 1 });
  expect([stored, attempt]).toEqual(['{"n":1,"on":0,"extra":1}', { n: 2, on: new Date(0) }]);
});

test('rows with the same defaults store them once, and what every run shares is not stored', async () => {
  const table = { large: 'x'.repeat(1000) };
  const schema = z
    .array(z.object({ n: z.number().default(1) }))
    .transform((rows) => rows.map((row) => ({ ...row, table })));
  const { stored } = await accept(schema, Array(5000).fill({}));
  expect(readStored(stored).pins).toEqual(['items', [[5000, { n: 1 }]]]);
});

test("a newer schema adds its own defaults, and its fields' types and absence prevail", async () => {
  const old = z.object({
    id,
    size: z.number().default(1),
    retyped: z.number().default(1),
    gone: id,
    options: z.object({ id }).prefault({}),
  });
  const options = z.object({ id, fast: z.boolean().default(true) }).prefault({});
  const newer = z.object({ id, size: z.number().default(2), retyped: z.string().default('a'), options });
  const { seen, attempt } = await accept(old, {}, newer);
  expect(attempt).toEqual({ id: seen.id, size: 1, retyped: 'a', options: { id: seen.options.id, fast: true } });
});

test('no caller can send pins', async () => {
  const forged = withPins('{}', '{"role":"admin"}');
  expect(() => parseJson(forged)).toThrow('1e999');
  const lookalike = { ...JSON.parse(forged), raincheck: 1e308 };
  expect(readStored(JSON.stringify(lookalike))).toEqual({ sent: lookalike });
});

test('whatever JSON a default gives, an attempt sees the first', async () => {
  const values = fc.tuple(fc.jsonValue(), fc.string());
  await fc.assert(
    fc.asyncProperty(values, async ([value, name]) => {
      const validate = (sent) => ({ value: { ...sent, made: [{ [name]: structuredClone(value), id: randomUUID() }] } });
      const { seen, attempt } = await accept({ '~standard': { validate } }, { own: 1 });
      expect(attempt).toEqual(seen);
    }),
    { seed: 1, numRuns: 100 },
  );
});

test('a schema, and then the handler, may clone a large input', async () => {
  const stored = JSON.stringify({ rows: Array(5000).fill({}) });
  for (const input of [z.any(), z.any().transform((value) => structuredClone(value))])
    expect(structuredClone(await checkAtAttempt({ input }, stored)).rows).toHaveLength(5000);
});

test('defaults are refused as soon as they pass their limit, and not once all are written', async () => {
  const input = z.array(z.object({ note: z.string().default('x'.repeat(2 ** 20)) }));
  // Written in full, these would be longer than any string can be.
  const rows = Array.from({ length: 2000 }, (_, index) => (index % 2 ? {} : { note: '' }));
  const check = (sent: unknown[]) =>
    checkAtSubmit({ name: 't', input }, parseJson(JSON.stringify(sent)), {
      tenant: 'a',
      repeatable: false,
      maxPinsLength: 4 * 2 ** 20,
    });
  await expect(check(rows)).rejects.toMatchObject({ code: 'too_large', message: expect.stringContaining('4194304') });
  expect((await check(rows.slice(0, 6))).pins.length).toBeGreaterThan(3 * 2 ** 20);
});
