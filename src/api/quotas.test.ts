import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Allowance, Room } from './quotas.js';

test('whatever one tenant asks for, another finds room, and all of it comes back', () => {
  fc.assert(
    fc.property(fc.array(fc.integer({ min: 1, max: 10 }), { minLength: 50 }), (sizes) => {
      const allowance = new Allowance(100, 'bytes', 10);
      const rooms = sizes.map((size) => {
        const room = new Room(allowance, 'greedy');
        if (room.canGrowTo(size)) room.growTo(size);
        return room;
      });
      expect([allowance.hasRoomFor(18, 'other'), allowance.hasRoomFor(25)]).toEqual([true, true]);
      for (const room of rooms) room.release();
      expect([allowance.hasRoomFor(100), allowance.hasRoomFor(75, 'greedy')]).toEqual([true, true]);
      expect(() => allowance.require(76, 'greedy')).toThrow('This tenant has its share');
    }),
    { seed: 1 },
  );
});
