import { Readable } from 'node:stream';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { readLines } from './payloads.js';

test('lines are the same however the bytes are split, and a long one is cut', async () => {
  const chunk = fc.string({ unit: fc.constantFrom('a', 'b', 'c', '\n'), minLength: 1 });
  await fc.assert(
    fc.asyncProperty(fc.array(chunk), fc.nat(8), async (chunks, maxBytes) => {
      const lines = await Readable.from(
        readLines(Readable.from(chunks.map((text) => Buffer.from(text))), maxBytes),
      ).toArray();
      const expected = chunks.join('').match(/.*\n|.+/g) ?? [];
      expect(lines.map(String)).toEqual(expected.map((line) => line.trimEnd().slice(0, maxBytes + 1)));
    }),
    { seed: 1, numRuns: 500 },
  );
});
