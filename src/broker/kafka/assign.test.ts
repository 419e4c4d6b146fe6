import fc from 'fast-check';
import { expect, test } from 'vitest';
import { assignRoundRobin } from './assign.js';

test('every partition goes to one member that asked for its topic, in even shares', () => {
  const wishes = fc.array(fc.subarray(['a', 'b', 'c'], { minLength: 1 }), { minLength: 1, maxLength: 8 });
  const property = fc.property(wishes, fc.integer({ min: 1, max: 12 }), (wanted, partitionsCount) => {
    const members = new Map(wanted.map((topics, index) => [`${index}`, { memberId: `${index}`, topics }]));
    const topics = new Map(wanted.flat().map((topic) => [topic, { partitionsCount }]));
    const assigned = assignRoundRobin('0', members, new Set(wanted[0]), { topics });
    for (const topic of topics.keys()) {
      const shares = assigned
        .filter(({ memberId }) => wanted[memberId].includes(topic))
        .map(({ assignments }) => assignments.get(topic).partitions);
      expect(shares.flat().sort((a, b) => a - b)).toEqual([...Array(partitionsCount).keys()]);
      const sizes = shares.map(({ length }) => length);
      expect(Math.max(...sizes) - Math.min(...sizes)).toBeLessThanOrEqual(1);
    }
    for (const { memberId, assignments } of assigned)
      expect(wanted[memberId]).toEqual(expect.arrayContaining([...assignments.keys()]));
  });
  fc.assert(property, { seed: 5 });
});
