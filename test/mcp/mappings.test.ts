/** The pure mappings, on random names and schemas. The official client's validators are the judges. */
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { z } from 'zod';
import { formOf } from '../../src/api/mcp/forms.js';
import { toolInputOf } from '../../src/api/mcp/input-schema.js';
import { toolOutputOf } from '../../src/api/mcp/output-schema.js';
import { READ_MESSAGE } from '../../src/api/mcp/read.js';
import { toolNamesOf, WAIT_TOOL } from '../../src/api/mcp/tool-names.js';
import { jsonSchemaOf } from '../../src/api/openapi/task-schemas.js';
import { isPlainObject, writeJson } from '../../src/protocol/plain.js';
import { hasClients, official } from './clients.js';

const RUNS = { seed: 20_251_125, numRuns: 60 };
const sent = (value: unknown) => JSON.parse(JSON.stringify(value ?? null));

const tree = z.object({
  get children() {
    return z.array(tree);
  },
});
const list = z.array(z.lazy(() => list));

/** A zod schema, and a value that it takes. */
const { example } = fc.letrec((again) => ({
  example: fc.oneof({ maxDepth: 2 }, again('leaf'), again('object'), again('other')),
  leaf: fc.constantFrom(
    [z.string().max(9), 'a "b"'],
    [z.number().min(1), 1.5],
    [z.int(), 3],
    [z.boolean(), false],
    [z.email(), 'a@b.example'],
    [z.enum(['x', 'y']), 'y'],
    [z.literal([1, 2]), 2],
    [z.array(z.enum(['x', 'y'])), ['x']],
    [z.string().nullable(), null],
    [z.record(z.string(), z.number()), { a: 1 }],
    [z.object({ a: z.number() }).meta({ id: 'Named' }), { a: 1 }],
    [tree, { children: [{ children: [] }] }],
    [list, [[[]]]],
  ),
  object: fc
    .dictionary(fc.constantFrom('a', 'value', 'input', 'result', '_files'), again('example'), { maxKeys: 3 })
    .map((fields) => {
      const side = (at: number) => Object.fromEntries(Object.entries(fields).map(([name, pair]) => [name, pair[at]]));
      return [z.object(side(0)), side(1)];
    }),
  other: fc.tuple(again('example'), again('example'), fc.nat(2)).map(([[one, value], [two], kind]) =>
    [
      [z.array(one), [value]],
      [z.union([two, one]), value],
      [one.nullable(), value],
    ].at(kind),
  ),
}));

test('every task has a tool name of its own that MCP allows, and keeps its name if that is one', () => {
  const name = fc.stringMatching(/^a[:_.b]{0,3}$/);
  const long = fc.constantFrom(`a${':'.repeat(99)}`, `a${'_'.repeat(99)}`, 'raincheck:wait');
  fc.assert(
    fc.property(fc.uniqueArray(fc.oneof(name, long), { size: 'medium' }), (tasks) => {
      const tools = toolNamesOf(tasks);
      expect(new Set([...tools, WAIT_TOOL]).size).toBe(tasks.length + 1);
      expect(tools.filter((tool) => !/^[\w.-]{1,128}$/.test(tool))).toEqual([]);
      expect(tasks.filter((task, at) => !task.includes(':') && tools[at] !== task)).toEqual([]);
      expect(toolNamesOf(tasks.toReversed())).toEqual(tools.toReversed());
    }),
    RUNS,
  );
});

test('the reserved arguments are taken out, and the others are left as they were', () => {
  const names = fc.oneof(fc.string(), fc.constantFrom('_input', '_files', '"_files":'));
  fc.assert(
    fc.property(fc.dictionary(names, fc.jsonValue({ maxDepth: 2 })), (args) => {
      const text = JSON.stringify(
        { jsonrpc: '2.0', id: 1, method: 'tools/call', params: { arguments: args } },
        null,
        1,
      );
      const { toolArguments } = READ_MESSAGE.run({ body: Buffer.from(text) }, undefined);
      const { _input, _files, ...rest } = sent(args);
      expect(JSON.parse(toolArguments.rest)).toEqual(rest);
      expect(JSON.parse(toolArguments._input ?? 'null')).toEqual(_input ?? null);
    }),
    RUNS,
  );
});

describe.skipIf(!hasClients)('schemas', () => {
  let ajv;
  function fits(schema: object, value: unknown) {
    ajv ??= new (official('sdk/validation/ajv').AjvJsonSchemaValidator)();
    return ajv.getValidator(sent(schema))(value).errorMessage ?? 'fits';
  }

  test("an input fits its tool's schema, which is an object with no union at its root", () => {
    fc.assert(
      fc.property(example, fc.boolean(), ([input, value], needsKey) => {
        const { schema, isWrapped } = toolInputOf({ input, guarantee: needsKey ? 'exactly-once' : undefined });
        official('sdk/types.js').ToolSchema.parse(sent({ name: 'a', inputSchema: schema }));
        const args = { ...(isWrapped ? { input: value } : value), ...(needsKey && { _idempotencyKey: 'k' }) };
        expect([fits(schema, args), schema.anyOf, schema.oneOf]).toEqual(['fits', undefined, undefined]);
      }),
      RUNS,
    );
  });

  const hazards = [
    [z.string().regex(/^abc$/i), 'ABC'],
    [z.url(), 'https://é.example/ü'],
    [z.tuple([z.string()], z.number()), ['a', 1]],
    [
      z.object({ a: z.any(), b: z.union([z.string(), z.undefined()]), at: z.date() }),
      { a: undefined, b: undefined, at: new Date(0) },
    ],
    [z.xor([z.string().min(2), z.string().max(1)]), 'a'],
    [z.object({ a: z.string() }).optional(), undefined],
    [z.array(z.string().optional()), [undefined]],
    [z.tuple([z.string().optional(), z.number().nullish()]), [undefined, undefined]],
    [z.record(z.enum(['a', 'b']), z.string().optional()), { a: undefined, b: 'b' }],
    [
      z.object({ map: z.map(z.string(), z.date()), set: z.set(z.number().optional()) }),
      { map: new Map([['a', new Date(0)]]), set: new Set([undefined]) },
    ],
    [z.object({ a: z.string().default('a'), b: z.string().catch(undefined), c: z.enum([]).optional() }), { b: 1 }],
    [z.object({ a: z.literal(undefined) }), { a: undefined }],
    [z.object({ a: z.string().transform(() => undefined) }), { a: 'a' }],
  ];

  test("a result fits its tool's schema, and so does the news that it is pending", () => {
    fc.assert(
      fc.property(example, ([output, value]) => {
        const { schema, isWrapped } = toolOutputOf({ output });
        const result = JSON.parse(writeJson(output.parse(value), 'result'));
        expect(fits(schema, isWrapped || !isPlainObject(result) ? { result } : result)).toBe('fits');
        expect(fits(schema, { pending: { id: 'a', status: 'queued' } })).toBe('fits');
      }),
      { ...RUNS, examples: hazards.map((hazard) => [hazard]) },
    );
  });

  test("a tool's schema describes today's result, and allows one from before a deploy", () => {
    const { schema } = toolOutputOf({ output: z.object({ a: z.number() }) });
    expect(schema.anyOf[0]).toMatchObject({ properties: { a: { type: 'number' } }, required: ['a'] });
    expect([fits(schema, { a: 'text' }), fits(schema, { result: 1 })]).toEqual(['fits', 'fits']);
  });

  test('any signal has a valid form, and a user who fills it in sends the value that they meant', () => {
    fc.assert(
      fc.property(example, ([schema, value]) => {
        const declared = jsonSchemaOf(schema, 'input');
        const form = formOf(declared);
        const requestedSchema = sent(form.requestedSchema);
        const parsed = official('sdk/types.js').ElicitRequestFormParamsSchema.parse({ message: '', requestedSchema });
        expect(parsed.requestedSchema).toEqual(requestedSchema);
        const meant = schema instanceof z.ZodObject ? value : { value };
        const filled = Object.entries(requestedSchema.properties).flatMap(([name, { description }]) => {
          if (description?.includes('as JSON')) return [[name, JSON.stringify(meant[name])]];
          return meant[name] === null ? [] : [[name, meant[name]]];
        });
        expect(fits(requestedSchema, Object.fromEntries(filled))).toBe('fits');
        expect(JSON.parse(form.valueOf(JSON.stringify(Object.fromEntries(filled))))).toEqual(value);
      }),
      RUNS,
    );
  });
});

test.each([
  [
    z
      .string()
      .regex(/^[A-Z]{3}$/)
      .describe('The code.'),
    'The code. It must match /^[A-Z]{3}$/.',
  ],
  [
    z.number().positive().lt(9).multipleOf(2),
    'It must be more than 0. It must be less than 9. It must be a multiple of 2.',
  ],
  [z.uuid().nullable(), 'Its format is uuid.'],
  [z.email(), undefined],
])('a rule that a form cannot hold is in its description (%#)', (schema, description) => {
  expect(formOf(jsonSchemaOf(schema, 'input')).requestedSchema.properties.value.description).toBe(description);
});

test('a field that should hold JSON, and does not, is named', () => {
  expect(() => formOf({}).valueOf('{"value":"yes"}')).toThrow('The field "value" is not valid JSON');
});
