import fc from 'fast-check';
import { expect, test } from 'vitest';
import { z } from 'zod';
import { describeApi } from '../../src/api/openapi/document.js';
import { Catalog } from '../../src/backend/catalog.js';
import { task } from '../../src/task/task.js';
import { inputFormOf, toJson } from './input-form.js';

const formFor = (input) =>
  inputFormOf(describeApi(new Catalog([task({ name: 't', input, run() {} })]).tasks, '', false), 't');

test('the example fits the schema', () => {
  const input = z.object({
    a: z.string(),
    b: z.int(),
    c: z.enum(['x', 'y']),
    d: z.object({ e: z.boolean().nullable() }),
    f: z.number().min(3),
  });
  expect(JSON.parse(formFor(input).example)).toEqual({ a: '', b: 0, c: 'x', d: { e: false }, f: 3 });
});

test('a schema that has no fields, or no end, still gives a start', () => {
  const endless = z.object({
    get next() {
      return endless;
    },
  });
  expect([formFor(undefined), formFor(z.array(z.string()))]).toEqual([
    { fields: [], example: '{}' },
    { fields: [], example: '[]' },
  ]);
  expect(formFor(endless).example).toContain('"next": null');
});

test('whatever is typed makes JSON, in which text is as typed and nothing else is added', () => {
  const { fields } = formFor(z.object({ text: z.string(), n: z.number(), left: z.string().optional() }));
  const property = fc.property(
    fc.string({ unit: 'binary' }),
    fc.oneof(fc.string(), fc.json(), fc.constant('1, "left": 2')),
    (text, n) => {
      const { n: _, ...rest } = JSON.parse(toJson(fields, new Map(Object.entries({ text, n }))));
      expect(rest).toEqual({ text });
    },
  );
  fc.assert(property, { seed: 1 });
});
