import { Readable } from 'node:stream';
import { runInNewContext } from 'node:vm';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { toPlain, writeJson } from './plain.js';

const seeded = { seed: 1, numRuns: 200 };
const within = (value: unknown) => ({ rows: [1, new Map([['a b', new Set([value])]])] });

class Point {
  x = 1;
  tags = new Set(['a']);
  move = () => undefined;
}

class Money {
  #cents = 5;
  get cents() {
    return this.#cents;
  }
}

test.each<[string, unknown, unknown]>([
  [
    'a Map',
    new Map<unknown, unknown>([
      ['a', 1],
      [2, 3],
      [4n, 5],
    ]),
    { a: 1, 2: 3, 4: 5 },
  ],
  ['a key that is special to JavaScript', new Map([['__proto__', 1]]), JSON.parse('{"__proto__":1}')],
  ['a Set', new Set(['b', 'a']), ['b', 'a']],
  ['an Error', Object.assign(new TypeError('No.'), { secret: 1 }), { name: 'TypeError', message: 'No.' }],
  ['a DOMException', new DOMException('Late.', 'TimeoutError'), { name: 'TimeoutError', message: 'Late.' }],
  ['a Float32Array', Float32Array.of(0.5, 2), [0.5, 2]],
  ['a Uint8Array', Uint8Array.of(1), [1]],
  ['a BigInt64Array', BigInt64Array.of(-7n), [-7]],
  ['a Date', new Date(0), '1970-01-01T00:00:00.000Z'],
  ['a URL', new URL('http://a.test'), 'http://a.test/'],
  ['a toJSON', { toJSON: () => new Set([1]) }, [1]],
  ['a toJSON that gives another', { toJSON: () => ({ a: 1, toJSON: () => 2 }) }, { a: 1 }],
  ['an instance', new Point(), { x: 1, tags: ['a'] }],
  ['nothing', [undefined, { a: undefined }], [null, {}]],
  [
    'values of another realm',
    runInNewContext('[new Map([[1, {}]]), new Error("x")]'),
    [{ 1: {} }, { name: 'Error', message: 'x' }],
  ],
])('%s is written as plain data, at any depth', (_name, value, expected) => {
  expect(writeJson(within(value), 'result')).toBe(JSON.stringify({ rows: [1, { 'a b': [expected] }] }));
});

test.each<[string, unknown]>([
  [' is NaN', Number.NaN],
  [' is -Infinity', Number.NEGATIVE_INFINITY],
  [' is NaN', Object(Number.NaN)],
  ['[1] is NaN', Float32Array.of(1, Number.NaN)],
  ['[0] is a BigInt', BigInt64Array.of(2n ** 60n)],
  [' is an invalid Date', new Date('soon')],
  [' is a promise', Promise.resolve(1)],
  [' is an ArrayBuffer', new ArrayBuffer(1)],
  [' is a DataView', new DataView(new ArrayBuffer(1))],
  [' is a Blob', new Blob(['a'])],
  [' is a Map with a key that is neither', new Map([[{}, 1]])],
  [' is a Map with a key that is neither', new Map([[undefined, 1]])],
  [
    ' is a Map with two keys that are both "1"',
    new Map<unknown, number>([
      [1, 1],
      ['1', 2],
    ]),
  ],
  [' is a BigInt', 1n],
  [' is a function', () => 1],
  ['.a is a symbol', { a: Symbol() }],
  [' is a RegExp', /a/],
  [' is a WeakMap', new WeakMap()],
  [' is a Map Iterator', new Map().keys()],
  [' is a Response', new Response('a')],
  [' is a URLSearchParams', new URLSearchParams('a=1')],
  [' is a stream', Readable.from([])],
  [' is a Money', new Money()],
])('refused, by its path:%s', (message, value) => {
  expect(() => writeJson(within(value), 'result')).toThrow(`result.rows[1]["a b"][0]${message}`);
});

test('a cycle is named where it closes, and a value that is only used twice is none', () => {
  const parent = { children: [] as unknown[] };
  parent.children.push({ parent }, { parent });
  expect(() => writeJson(parent, 'result')).toThrow('result.children[0].parent is circular');
  const twice = {};
  const deep = Array.from({ length: 40 }).reduce((inner) => [twice, inner], twice);
  expect(writeJson(deep, 'result')).toBe(JSON.stringify(deep));
});

test('no promise of a refused value is left to reject unhandled', async () => {
  expect(() => writeJson([Promise.reject(1), Promise.reject(2)], 'result')).toThrow('result[0] is a promise');
  await new Promise(setImmediate);
});

test('plain data is not copied, and no value is changed', () => {
  fc.assert(
    fc.property(fc.jsonValue(), (value) => toPlain(value, 'result') === value),
    seeded,
  );
  const value = within(new Date(0));
  toPlain(value, 'result');
  expect(value).toEqual(within(new Date(0)));
});
