import fc from 'fast-check';
import { expect, test } from 'vitest';
import { decodeJson, MAX_DEPTH, parseJson } from './json.js';

const seeded = { seed: 1, numRuns: 200 };

test('any text survives, whatever brackets, digits and escapes it holds', () => {
  const unit = fc.constantFrom('"', '\\', '['.repeat(200), '{', '9007199254740993', '\0', '\ud800', 'é');
  fc.assert(
    fc.property(fc.dictionary(fc.string({ unit }), fc.array(fc.string({ unit }))), (value) => {
      const text = JSON.stringify(value);
      expect(decodeJson(Buffer.from(text))).toEqual({ text, value });
    }),
    seeded,
  );
});

test('an integer is kept exactly or refused, and a safe one is kept', () => {
  const integers = fc.oneof(fc.bigInt(-(2n ** 54n), 2n ** 54n), fc.bigInt(-(2n ** 80n), 2n ** 80n));
  fc.assert(
    fc.property(integers, (integer) => {
      const read = () => parseJson(`["\\\\",${integer}]`).value as [string, number];
      const exact = BigInt(Number(integer)) === integer && JSON.stringify(Number(integer)) === String(integer);
      if (exact) expect(BigInt(read()[1])).toBe(integer);
      else expect(read).toThrow(`"${integer}"`);
    }),
    seeded,
  );
});

test.each(['1e999', '[-1E-999]', '{"a":9007199254740993e0}'])('%s is refused', (text) => {
  expect(() => parseJson(text)).toThrow('Send it as a string');
});

test.each(['0.12345678901234567890123', '6.02e23'])('%s is a float, and may round', (text) => {
  expect(parseJson(text).value).toBe(Number(text));
});

test('depth is limited, and breadth is not', () => {
  const nested = (depth: number) => `${'{"a":'.repeat(depth)}1${'}'.repeat(depth)}`;
  expect(parseJson(nested(MAX_DEPTH)).text).toBe(nested(MAX_DEPTH));
  expect(() => parseJson(nested(MAX_DEPTH + 1))).toThrow('nested');
  expect(parseJson(JSON.stringify(Array(1000).fill([]))).value).toHaveLength(1000);
});

test('what is not JSON is always invalid_input', () => {
  fc.assert(
    fc.property(fc.string({ unit: fc.constantFrom(...'[]{}"\\-1.e,: ') }), (text) => {
      expect(() => parseJson(`${text}x`)).toThrow(expect.objectContaining({ code: 'invalid_input' }));
    }),
    seeded,
  );
});
