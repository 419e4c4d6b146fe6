import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { SetupError } from '../../protocol/errors.js';
import { describeAddress, parseAddress } from './address.js';

const parse = (url: string) => parseAddress(url, ['wait', 'volatile']);
const SEEDED = { seed: 1, numRuns: 500 };

describe('a Redis URL', () => {
  it('names one server', () => {
    expect(parse('redis://db')).toMatchObject({ topology: 'single', tls: false, database: 0, password: undefined });
    expect(parse('rediss://me:p@ss:1@[::1]:7000/3?wait=1&ca=/a+b.pem')).toEqual({
      topology: 'single',
      tls: true,
      endpoints: [{ host: '::1', port: 7000 }],
      database: 3,
      username: 'me',
      password: 'p@ss:1',
      parameters: { wait: '1', ca: '/a+b.pem' },
    });
  });

  it('names sentinels, or nodes of a cluster', () => {
    const sentinels = parse('redis+sentinel://a,b:2/main/4');
    expect(sentinels).toMatchObject({ topology: 'sentinel', primary: 'main', database: 4 });
    expect(describeAddress(sentinels)).toBe('a:26379,b:2');
    expect(describeAddress(parse('rediss+cluster://:secret@a,[::1]:2'))).toBe('a:6379,[::1]:2');
  });

  it.each([
    ['redis:db', 'cannot be read'],
    ['redis://', 'bad host or port'],
    ['redis://db:70000', 'bad host or port'],
    ['redis://a,b', 'several hosts'],
    ['redis://db/first', 'wrong path'],
    ['redis+sentinel://a', '/PRIMARY'],
    ['redis+cluster://a/1', 'wrong path'],
    ['redis://secret@db', 'no password'],
    ['redis://db?wiat=1', 'Did you mean "wait"?'],
    ['redis://db?ca=a.pem', 'begin it with rediss'],
  ])('refuses %s', (url, message) => {
    expect(() => parse(url)).toThrow(message);
  });

  it('carries any password that is escaped', () => {
    const property = fc.property(fc.string({ minLength: 1, unit: 'grapheme' }), (password) => {
      expect(parse(`redis://:${encodeURIComponent(password)}@db`).password).toBe(password);
    });
    fc.assert(property, SEEDED);
  });

  it('shows no part of a password that is not', () => {
    const passwords = fc.array(fc.constantFrom('zq', '77', ...'/?#@:%&=,[] '), { minLength: 1, maxLength: 8 });
    const property = fc.property(passwords, (parts) => {
      const password = parts.join('');
      for (const url of [`redis://me:${password}@db/1`, `redis+sentinel://db/main?sentinelPassword=${password}`]) {
        let shown: string;
        try {
          shown = describeAddress(parse(url));
        } catch (error) {
          expect(error).toBeInstanceOf(SetupError);
          shown = error.message;
        }
        expect(shown).not.toMatch(/zq|77/);
      }
    });
    fc.assert(property, SEEDED);
  });
});

it('a long URL is refused without a try at each place where its path could begin', () => {
  expect(() => parse(`redis://${'a'.repeat(300_000)}#`)).toThrow('cannot be read');
});
