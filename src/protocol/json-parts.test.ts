import fc from 'fast-check';
import { expect, test } from 'vitest';
import { membersOf, partsOf } from './json-parts.js';

const awkward = fc.string({ unit: fc.constantFrom('"', '\\', ',', ':', '[', ']', '{', '}', ' ', 'a') });
const value = fc.oneof(fc.jsonValue(), awkward, fc.dictionary(awkward, fc.array(awkward)));

test('the parts of an array or an object are its items or members, however it is spaced', () => {
  fc.assert(
    fc.property(fc.array(value), fc.dictionary(awkward, value), fc.nat(2), (array, object, indent) => {
      const [list, record] = [array, object].map((each) => JSON.stringify(each, null, indent));
      expect(partsOf(list, 99).map((part) => JSON.parse(part))).toEqual(JSON.parse(list));
      const members = [...membersOf(record, 99)].map(([name, part]) => [name, JSON.parse(part)]);
      expect(members).toEqual(Object.entries(JSON.parse(record)));
    }),
    { seed: 1 },
  );
});

test('it stops at the most that were asked for', () => {
  expect(partsOf('[1.0, 2, 3]', 2)).toEqual(['1.0', '2']);
});
