/** These judge addresses as text, and connect to nothing. */
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { CallbackAllowlist } from './callback-allowlist.js';
import { Callbacks } from './callbacks.js';

const PRIVATE = [
  '0.0.0.0',
  '10.1.2.3',
  '100.64.0.1',
  '127.0.0.1',
  '169.254.0.1',
  '172.31.0.1',
  '192.168.0.1',
  '224.0.0.1',
];

test.each([...PRIVATE, '::', '::1', 'fe80::1', 'fd00::1', '::a00:1', '64:ff9b::a00:1', '2002:a00:1::'])(
  '%s is not public',
  (address) => expect(new CallbackAllowlist([]).allows(address)).toBe(false),
);

test('a listed range or address is allowed, and not its neighbours', () => {
  const allowlist = new CallbackAllowlist(['10.1.0.0/16', '192.168.0.7', '[FD00::1]']);
  expect(['10.1.9.9', '192.168.0.7', 'fd00::1', '11.0.0.1', '2a00::1'].every((each) => allowlist.allows(each))).toBe(
    true,
  );
  expect(['10.2.0.0', '192.168.0.8', 'fd00::2'].some((each) => allowlist.allows(each))).toBe(false);
});

test('an IPv4 address is judged the same inside an IPv6 one', () => {
  const allowlist = new CallbackAllowlist(['10.0.0.0/9']);
  const address = fc.oneof(fc.ipV4(), fc.constantFrom(...PRIVATE));
  fc.assert(
    fc.property(address, (each) => allowlist.allows(each) === allowlist.allows(`::ffff:${each}`)),
    { seed: 1 },
  );
});

test.each(['http://hooks', 'hooks:9000', '10.0.0.0/33'])('%s cannot be listed', (entry) => {
  expect(() => new CallbackAllowlist([entry])).toThrow('with no scheme or port');
});

test('a secret is the same with its prefix or without, and a bad one is not shown', () => {
  expect(new Callbacks('c2VjcmV0IQ==\n').secretOf('acme')).toBe(new Callbacks('whsec_c2VjcmV0IQ==').secretOf('acme'));
  expect(() => new Callbacks('hunter 2')).toThrow(/^(?!.*hunter).*must be base64/);
});
