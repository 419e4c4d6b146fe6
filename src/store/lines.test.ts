import fc from 'fast-check';
import { expect, test } from 'vitest';
import { SubmitLine } from './lines.js';

test.each([1, 2 ** 20])(
  "one tenant's flood of submits of %i bytes leaves another room, and a place in the next write",
  (bytes) => {
    const line = new SubmitLine();
    while (line.hasRoomFor('greedy')) line.join({ tenant: 'greedy' }, bytes);
    expect([line.waiting.length, line.hasRoomFor('other')]).toEqual([bytes === 1 ? 15_000 : 192, true]);
    line.join({ tenant: 'other' }, 1);
    expect(line.take(24).at(-1).request.tenant).toBe('other');
  },
);

test("every submit is taken once, and each tenant's in order", () => {
  fc.assert(
    fc.property(
      fc.array(fc.constantFrom('a', 'a', 'b', 'c'), { size: 'medium' }),
      fc.integer({ min: 1, max: 9 }),
      (tenants, most) => {
        const line = new SubmitLine();
        const sent = tenants.map((tenant, id) => ({ tenant, id }));
        for (const each of sent) line.join(each, 1);
        const taken = [];
        while (line.waiting.length > 0) taken.push(...line.take(most).map(({ request }) => request));
        const byTenant = (all) => all.toSorted((one, other) => one.tenant.localeCompare(other.tenant));
        expect([byTenant(taken), line.bytes]).toEqual([byTenant(sent), 0]);
      },
    ),
    { seed: 1 },
  );
});
