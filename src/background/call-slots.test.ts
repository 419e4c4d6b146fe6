import fc from 'fast-check';
import { expect, test } from 'vitest';
import { CALL_SLOTS, CallSlots } from './call-slots.js';

/** Makes calls until one is put off, and returns the functions that end them. */
function fill(slots: CallSlots, tenant: string, host: string) {
  const ends = [];
  for (let taken = slots.take(tenant, host, 0, 0); typeof taken !== 'number'; taken = slots.take(tenant, host, 0, 0))
    ends.push(taken);
  return ends;
}

test('one tenant and host get a quarter of the slots, and get them again once their calls end', () => {
  const slots = new CallSlots();
  const ends = fill(slots, 'acme', 'hangs');
  expect(ends).toHaveLength(256);
  expect(fill(slots, 'acme', 'other').length).toBeGreaterThan(50);
  expect(fill(slots, 'globex', 'hangs').length).toBeGreaterThan(50);
  ends[0]();
  for (const end of ends.slice(1)) end();
  expect(fill(slots, 'acme', 'hangs').length).toBeGreaterThan(50);
});

test('neither one tenant with many hosts, nor many tenants with one, leave a newcomer with no slot', () => {
  const crowds = fc.property(fc.integer({ min: 1, max: 300 }), fc.boolean(), (count, isOneTenant) => {
    const slots = new CallSlots();
    for (let n = 0; n < count; n++)
      fill(slots, isOneTenant ? 'acme' : `tenant${n}`, isOneTenant ? `host${n}` : 'hangs');
    expect(fill(slots, 'new', 'elsewhere').length).toBeGreaterThan(30);
  });
  fc.assert(crowds, { seed: 1, numRuns: 20 });
});

test('one tenant gets about half of the slots, and one host 70%', () => {
  const [tenant, host] = [new CallSlots(), new CallSlots()];
  const held = [0, 0];
  for (let n = 0; n < 1000; n++) {
    held[0] += fill(tenant, 'acme', `host${n}`).length;
    held[1] += fill(host, `tenant${n}`, 'hangs').length;
  }
  expect(held.map((count) => Math.round((10 * count) / CALL_SLOTS))).toEqual([5, 7]);
});

test("a first call to a host gets a slot beside 50 of its own tenant's hosts that hang, or 200 other tenants'", () => {
  const [own, others] = [new CallSlots(), new CallSlots()];
  for (let n = 0; n < 50; n++) fill(own, 'acme', `host${n}`);
  for (let n = 0; n < 200; n++) fill(others, `tenant${n}`, `host${n}`);
  expect([own, others].map((slots) => fill(slots, 'acme', 'healthy').length)).toEqual([1, 1]);
});

test("it gets one even while its tenant's calls to another host have more than the tenant's share", () => {
  const slots = new CallSlots();
  for (const tenant of ['acme', 'b', 'c', 'd', 'e']) fill(slots, tenant, `${tenant}-hangs`);
  expect(fill(slots, 'acme', 'healthy')).toHaveLength(1);
});

test('a call is put off for about as long as a slot takes to come free, but for no more than its age', () => {
  const slots = new CallSlots();
  fill(slots, 'acme', 'slow');
  const waits = (ageMs, length) => Array.from({ length }, () => slots.take('acme', 'slow', ageMs, 1000));
  const young = waits(0, 10_000);
  expect([young[0], young[255], Math.max(...young)]).toEqual([1004, 2000, 30_000]);
  expect(Math.max(...waits(60_000, 10_000))).toBe(60_000);
});

test('calls that hang do not lengthen the waits of prompt ones', () => {
  const [sameHost, sameTenant] = [new CallSlots(), new CallSlots()];
  sameHost.take('acme', 'healthy', 0, 0);
  for (const host of ['hangs', 'hangs too']) fill(sameTenant, 'acme', host);
  for (const slots of [sameHost, sameTenant]) {
    const answers = Array.from({ length: 257 }, () => slots.take('acme', 'healthy', 0, 10_000));
    expect(answers.find((answer) => typeof answer === 'number')).toBeLessThanOrEqual(100);
  }
});
