import fc from 'fast-check';
import { expect, test } from 'vitest';
import { BusyMap } from './busy-map.js';

test('it holds what a Map would, in the same order, however often it moves', () => {
  const keys = fc.array(fc.nat(20), { minLength: 1000, maxLength: 1500 });
  const toggles = fc.property(keys, (history) => {
    const [busy, plain] = [new BusyMap(), new Map()];
    for (const [at, key] of history.entries()) {
      for (const map of [busy, plain]) map.has(key) ? map.delete(key) : map.set(key, at);
    }
    expect([busy.size, busy.keys(), busy.values()]).toEqual([plain.size, [...plain.keys()], [...plain.values()]]);
  });
  fc.assert(toggles, { seed: 1, numRuns: 20 });
});
