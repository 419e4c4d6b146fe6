import fc from 'fast-check';
import { expect, test } from 'vitest';
import { SubmitBacklog } from './backlog.js';

test.each([1, 2 ** 20])(
  "one tenant's flood of submits of %i bytes leaves another room, and a place in the next write",
  (bytes) => {
    const backlog = new SubmitBacklog();
    while (backlog.hasRoomFor('greedy')) backlog.add({ tenant: 'greedy' }, bytes);
    expect([backlog.waiting.length, backlog.hasRoomFor('other')]).toEqual([bytes === 1 ? 15_000 : 192, true]);
    backlog.add({ tenant: 'other' }, 1);
    expect(backlog.take(24).at(-1).request.tenant).toBe('other');
  },
);

test("every submit is taken once, and each tenant's in order", () => {
  fc.assert(
    fc.property(
      fc.array(fc.constantFrom('a', 'a', 'b', 'c'), { size: 'medium' }),
      fc.integer({ min: 1, max: 9 }),
      (tenants, most) => {
        const backlog = new SubmitBacklog();
        const sent = tenants.map((tenant, id) => ({ tenant, id }));
        for (const each of sent) backlog.add(each, 1);
        const taken = [];
        while (backlog.waiting.length > 0) taken.push(...backlog.take(most).map(({ request }) => request));
        const byTenant = (all) => all.toSorted((one, other) => one.tenant.localeCompare(other.tenant));
        expect([byTenant(taken), backlog.bytes]).toEqual([byTenant(sent), 0]);
      },
    ),
    { seed: 1 },
  );
});
