import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Quota, Reservation } from './quotas.js';

test('whatever one tenant asks for, another finds room, and all of it comes back', () => {
  fc.assert(
    fc.property(fc.array(fc.integer({ min: 1, max: 10 }), { minLength: 50 }), (sizes) => {
      const quota = new Quota(100, 'bytes', 10);
      const reservations = sizes.map((size) => {
        const reservation = new Reservation(quota, 'greedy');
        if (reservation.canGrowTo(size)) reservation.growTo(size);
        return reservation;
      });
      expect([quota.hasRoomFor(18, 'other'), quota.hasRoomFor(25)]).toEqual([true, true]);
      for (const reservation of reservations) reservation.release();
      expect([quota.hasRoomFor(100), quota.hasRoomFor(75, 'greedy')]).toEqual([true, true]);
      expect(() => quota.require(76, 'greedy')).toThrow('This tenant has its share');
    }),
    { seed: 1 },
  );
});
