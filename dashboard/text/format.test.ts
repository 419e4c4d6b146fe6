import { expect, test } from 'vitest';
import { byteSize, duration, fromNow } from './format.js';

test.each([
  [-3, '0ms'],
  [999.4, '999ms'],
  [999.6, '1s'],
  [9949, '9.9s'],
  [59_600, '1m'],
  [61_000, '1m 1s'],
  [3_601_000, '1h'],
  [90_061_000, '1d 1h'],
])('%d ms is %s', (ms, text) => expect(duration(ms)).toBe(text));

test('a time is told from now', () => {
  expect([-5200, 400, 120_000].map(fromNow)).toEqual(['5s ago', 'now', 'in 2m']);
});

test('a size has the unit that fits', () => {
  expect([0, 999, 1000, 36_450_000].map(byteSize)).toEqual(['0 B', '999 B', '1 kB', '36.5 MB']);
});
