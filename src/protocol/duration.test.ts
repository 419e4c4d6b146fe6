import fc from 'fast-check';
import { expect, test } from 'vitest';
import { durationHint, formatDuration, parseDuration, parseWait } from './duration.js';

test.each([
  ['30s', 30_000],
  [' 1.5h ', 5_400_000],
  ['2 minutes', 120_000],
  ['6m', 360_000],
  ['6MIN', 360_000],
  ['7D', 604_800_000],
  ['0s', 0],
  [0.2, 1],
  ['1.1h', 3_960_000],
  ['2.007s', 2007],
  ['.0001s', 1],
])('%j is %i ms', (value, expected) => {
  expect(parseDuration(value)).toBe(expected);
});

test.each(['30', '', 's', '-1s', '-0s', '1h30m', '101y', -1, Number.NaN, Number.POSITIVE_INFINITY, null, {}])(
  '%j is no duration',
  (value) => {
    expect(parseDuration(value)).toBeUndefined();
  },
);

test('a formatted duration reads back exactly', () => {
  const durations = fc.tuple(fc.nat(10_000), fc.constantFrom(1, 1000, 60_000, 86_400_000)).map(([n, unit]) => n * unit);
  fc.assert(
    fc.property(durations, (ms) => parseDuration(formatDuration(ms)) === ms),
    { seed: 1 },
  );
  expect(formatDuration(60_000)).toBe('1m');
});

test.each(['6M', ' 1.5 M ', '6Ms', '6mo', '1 month'])('%j is refused as ambiguous', (value) => {
  expect([parseDuration(value), durationHint(value)]).toEqual([undefined, expect.stringContaining('is ambiguous')]);
});

test('a time with a space for its T is read by the same rules', () => {
  expect(parseWait('0012-01-31 10:00Z')).toEqual({ until: 0 });
  expect(parseWait('0013-13-01 10:00Z')).toBeUndefined();
  expect(parseWait('2027-01-31 10:00+01:00')).toEqual({ until: Date.UTC(2027, 0, 31, 9) });
});

test("a time's fraction is cut to milliseconds, however long it is", () => {
  expect(parseWait('2027-01-31T10:00:00.00100001000Z')).toEqual({ until: Date.UTC(2027, 0, 31, 10, 0, 0, 1) });
});
