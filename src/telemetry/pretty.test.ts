import fc from 'fast-check';
import { expect, test } from 'vitest';
import { pretty } from './pretty.js';

const line = (fields) =>
  JSON.stringify({ level: 'warn', time: '2026-01-05T10:00:00Z', pid: 1, hostname: 'h', ...fields });

test('a line has the time, level, message and fields, with traces beneath', () => {
  const text = pretty(
    line({ msg: 'It broke.', id: 'a-1', note: 'a b', detail: 'one\ntwo', err: { stack: 'three' } }),
    false,
  );
  expect(text).toMatch(/^\d\d:\d\d:\d\d /);
  expect(text.slice(9)).toBe('warn  It broke. id=a-1 note="a b"\n    | one\n    | two\n    | three\n');
});

test('the level is coloured where there are colours', () => {
  expect(pretty(line({}), true)).toContain('\x1b[33mwarn \x1b[0m');
});

test('no fields can break it, move the cursor or pass for another line', () => {
  const text = fc.string({ unit: fc.constantFrom('a', '\n', '\r', '\x1b', '\x9b', '\u2028', '\u202e') });
  const names = fc.oneof(text, fc.constantFrom('msg', 'level', 'time', 'detail', 'err'));
  const values = fc.oneof(text, fc.jsonValue(), fc.constant({ toString: 1, valueOf: 1 }));
  const property = fc.property(fc.dictionary(names, values), (fields) => {
    const [first, ...rest] = pretty(line(fields), false).slice(0, -1).split('\n');
    expect(first + rest.join('')).not.toMatch(/[\p{Cc}\u2028\u202e]/u);
    expect(rest.filter((other) => !other.startsWith('    | '))).toEqual([]);
  });
  fc.assert(property, { seed: 20_260_105, numRuns: 200 });
});
