import fc from 'fast-check';
import { expect, test } from 'vitest';
import { parseEnvFile } from './env-file.js';

const read = (text) => parseEnvFile(text, '.env');

test('a key is read whole, however its file was saved or typed', () => {
  const form = fc.record({
    key: fc.stringMatching(/^[\w+/=.-]{1,30}$/),
    mark: fc.constantFrom('', '\uFEFF'),
    before: fc.constantFrom([], ['# RAINCHECK_KEYS=old'], ['EMPTY= '], ['for another program', ''], ['A="1', '2"']),
    opening: fc.constantFrom('', '  ', 'export ', 'export\t'),
    equals: fc.constantFrom('=', ' = ', '\t=\t', ': '),
    quote: fc.constantFrom('', '"', "'"),
    after: fc.constantFrom('', ' ', ' # see RAINCHECK_KEY'),
    end: fc.constantFrom('\n', '\r\n', '\r'),
    last: fc.constantFrom([], [''], ['VITE_RAINCHECK_URL=$RAINCHECK_URL']),
  });
  fc.assert(
    fc.property(form, ({ key, mark, before, opening, equals, quote, after, end, last }) => {
      const line = `${opening}RAINCHECK_KEYS${equals}${quote}acme:${key}${quote}${after}`;
      expect(read(mark + [...before, line, ...last].join(end)).RAINCHECK_KEYS).toBe(`acme:${key}`);
    }),
    { seed: 1, numRuns: 500 },
  );
});

test.each([
  ['RAINCHECK_KEYS="acme:a#b" # why', 'acme:a#b'],
  ["RAINCHECK_KEYS='acme:$NAME'", 'acme:$NAME'],
  ['RAINCHECK_KEYS=acme:a$b', 'acme:a$b'],
  ['RAINCHECK_KEYS="acme:a,\n  globex:b"', 'acme:a,\n  globex:b'],
])('%j is read', (text, keys) => {
  expect(read(text).RAINCHECK_KEYS).toBe(keys);
});

test.each([
  ['A=1\nRAINCHECK_KEYS=acme:se#secret', /Line 2 of .env has a "#"/],
  ['RAINCHECK_ADMIN_KEY=#secret', /has a "#"/],
  ['RAINCHECK_KEYS=acme:$secret', /nothing is expanded/],
  ['RAINCHECK_ADMIN_KEY="$(cat secret)"', /nothing is expanded/],
  ['RAINCHECK_KEYS acme:secret', /Begin a line with RAINCHECK_KEYS=$/],
  ['RAINCHECK_ADMIN_KEYsecret', /Begin a line with RAINCHECK_ADMIN_KEY=$/],
  ['raincheck_keys=acme:secret', /does not set it/],
  ['set RAINCHECK_KEYS=acme:secret', /does not set it/],
  ['$env:RAINCHECK_KEYS="acme:secret"', /does not set it/],
  ['"RAINCHECK_KEYS=acme:secret"', /does not set it/],
  ['PORT=80RAINCHECK_KEYS=acme:secret', /does not set it/],
  ['RAINCHECK_NAMESPACE=shopRAINCHECK_KEYS=acme:secret', /its own line/],
  ['RAINCHECK_ADMIN_KEY="secret', /not closed/],
  ['A="open\nRAINCHECK_KEYS=acme:secret\nB=closed"', /Line 2 .* an earlier line opened/],
  [`${Buffer.from('# clé\nRAINCHECK_STORE=sqlite:secret/été.db', 'latin1')}`, /Line 2 .* Save the file as UTF-8/],
  [`A=1\n${Buffer.from('RAINCHECK_KEYS=acme:secret', 'utf16le')}`, /Save the file as UTF-8/],
])('%j is refused, and no value is shown', (text, message) => {
  expect(() => read(text)).toThrow(message);
  expect(() => read(text)).not.toThrow(/secret/i);
});
