import fc from 'fast-check';
import { expect, test } from 'vitest';
import { isRepresentable } from './numbers.js';

const seeded = { seed: 1, numRuns: 500 };

test.each([
  ...['9007199254740993', '9007199254740993e0', '9007199254740993.0', '90071992547409930e-1', '9.007199254740993e15'],
  ...['-0.9007199254740993E+16', '9007199254740993e1', '12345678901234567000e0', '1.2345678901234567890123e30'],
  ...['1e-999', '-1e-400', '2e-324', `0.${'0'.repeat(400)}1`, '1e999', `1${'0'.repeat(400)}`],
])('%s is refused', (literal) => {
  expect(isRepresentable(literal)).toBe(false);
});

test.each([
  ...['0.1', '1e21', '6.02e23', '1e300', '1.7976931348623157e308', '5e-324', '6.0221407599999999e23'],
  ...['0.12345678901234567890123', '12345678901234567890.123', '0', '-0.0', '0e-999', '0.000E+12'],
  ...['9007199254740992', '9007199254740994e0', '1000000000000000000000'],
])('%s passes', (literal) => {
  expect(isRepresentable(literal)).toBe(true);
});

test('a whole number with all its digits gets one answer, however it is spelled', () => {
  const integers = fc.oneof(fc.bigInt(2n ** 53n - 50n, 2n ** 53n + 50n), fc.bigInt(1n, 2n ** 69n));
  fc.assert(
    fc.property(integers, fc.nat(30), fc.nat(5), (integer, point, zeros) => {
      const digits = `0${integer}${'0'.repeat(zeros)}`;
      const at = 1 + (point % (digits.length - 1));
      const literal = `${digits.slice(0, at)}.${digits.slice(at)}e${digits.length - at - zeros}`;
      const isExact = BigInt(Number(integer)) === integer && String(Number(integer)) === String(integer);
      expect(isRepresentable(literal)).toBe(isExact);
    }),
    seeded,
  );
});

test('every float passes, as JavaScript and C write it with an exponent', () => {
  const floats = fc
    .double({ noNaN: true, noDefaultInfinity: true })
    .filter((n) => Math.abs(n) < 1e15 || Math.abs(n) > 1e21);
  fc.assert(
    fc.property(floats, (n) =>
      [String(n), n.toExponential(16), n.toExponential(18)].every((text) => isRepresentable(text)),
    ),
    seeded,
  );
});

test('nothing that passes becomes 0 unless it is 0', () => {
  fc.assert(
    fc.property(fc.integer({ min: 1 }), fc.integer({ min: -400, max: -300 }), (digits, power) => {
      expect(isRepresentable(`${digits}e${power}`)).toBe(Number(`${digits}e${power}`) !== 0);
    }),
    seeded,
  );
});

test('where the type says that it is a float, its zeros may stand for an exponent', () => {
  expect([isRepresentable(`602${'0'.repeat(21)}`, true), isRepresentable('9007199254740993.0', true)]).toEqual([
    true,
    false,
  ]);
});
