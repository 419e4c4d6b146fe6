import fc from 'fast-check';
import { expect, test } from 'vitest';
import { SetupError } from '../protocol/errors.js';
import { hostAndPort, parseServerUrl } from './server-url.js';

const parse = (url: string) => parseServerUrl(url, { title: 'Test', usage: 'mq://HOST', port: 1, tlsPort: 2 });

test('reads each part, and fills in the ports', () => {
  expect(parse('mqs://ann:a:b%2F@one, [::1],two:3/v%2F?ca=a+b%20c\n')).toEqual({
    secure: true,
    login: { user: 'ann', password: 'a:b/' },
    hosts: [
      { host: 'one', port: 2 },
      { host: '::1', port: 2 },
      { host: 'two', port: 3 },
    ],
    path: 'v%2F',
    parameters: { ca: 'a+b c' },
  });
  expect(parse('mq://one:').hosts).toEqual([{ host: 'one', port: 1 }]);
  expect(parse('mq://one')).toEqual({ secure: false, hosts: [{ host: 'one', port: 1 }], path: '', parameters: {} });
});

test('any list of hosts comes back as it was written', () => {
  const host = fc.record({
    host: fc.oneof(fc.domain(), fc.ipV4(), fc.ipV6()),
    port: fc.integer({ min: 1, max: 65_535 }),
  });
  const property = fc.property(fc.array(host, { minLength: 1 }), (hosts) => {
    expect(parse(`mq://${hosts.map(hostAndPort)}`).hosts).toEqual(hosts);
  });
  fc.assert(property, { seed: 5 });
});

test.each([
  ['mq:one', /cannot be read/],
  ['mq://', /has no host/],
  ['mq://one,', /bad host or port/],
  ['mq://one:0', /bad host or port/],
  ['mq://one:65536', /bad host or port/],
  ['mq://::1', /bad host or port/],
  ['mq://[one]', /bad host or port/],
  ['mq://one,mq://two', /bad host or port/],
  ['mq://ann:12/34@one', /out of place/],
  ['mq://ann:pw@one,ann:pw@two', /login for each host/],
  ['mq://:@one', /empty user/],
  ['mq://ann:100%@one', /begins no escape/],
])('refuses %s', (url, reason) => {
  expect(() => parse(url)).toThrow(reason);
});

test('any password survives when it is encoded, and is never shown when it is not', () => {
  const passwords = fc.string({ unit: fc.constantFrom(...'%/?#@:,[]&=1é ') }).map((middle) => `4711${middle}4711`);
  const property = fc.property(passwords, (password) => {
    expect(parse(`mq://ann:${encodeURIComponent(password)}@one,two`).login.password).toBe(password);
    let shown: string;
    try {
      shown = parse(`mq://ann:${password}@one,two`).hosts.map(hostAndPort).join();
    } catch (error) {
      expect(error).toBeInstanceOf(SetupError);
      shown = error.message;
    }
    expect(shown).not.toContain('4711');
  });
  fc.assert(property, { seed: 5, numRuns: 500 });
});
