import fc from 'fast-check';
import { expect, test } from 'vitest';
import { itemsOf } from './json-parts.js';
import { linesOf } from './lines.js';

test('lines are the same however the bytes are cut', async () => {
  const text = fc.string({ unit: fc.constantFrom('a', 'é', '😀', '\n', '\r'), maxLength: 30 });
  const property = fc.asyncProperty(text, fc.integer({ min: 1, max: 9 }), async (whole, size) => {
    const bytes = Buffer.from(whole);
    const chunks = Array.from({ length: Math.ceil(bytes.length / size) }, (_, n) =>
      bytes.subarray(n * size, (n + 1) * size),
    );
    const lines = [];
    for await (const line of linesOf(chunks)) lines.push(line);
    expect(lines.map(String)).toEqual(whole === '' ? [] : whole.replace(/\n$/, '').split('\n'));
  });
  await fc.assert(property, { seed: 1 });
});

test("an array's items all parse exactly when the array does", () => {
  const noise = fc.string({ unit: fc.constantFrom(...'[]{},:"\\1 '), maxLength: 8 }).map((inside) => `[${inside}]`);
  const valid = fc.array(fc.jsonValue()).map((items) => JSON.stringify(items, null, 1));
  const attempt = (parse) => {
    try {
      return parse();
    } catch {
      return 'refused';
    }
  };
  fc.assert(
    fc.property(fc.oneof(noise, valid), (json) => {
      expect(attempt(() => Array.from(itemsOf(json, Error), (item) => JSON.parse(item)))).toEqual(
        attempt(() => JSON.parse(json)),
      );
    }),
    { seed: 1, numRuns: 500 },
  );
});
