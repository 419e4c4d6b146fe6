import fc from 'fast-check';
import { expect, test } from 'vitest';
import { compositeDestinations, MAX_HEADER_BYTES, replyDestination, workQueue } from './destinations.js';

const from = (...units: string[]) => fc.string({ unit: fc.constantFrom(...units) });

test("a task's queue is plain, and gives the name back", () => {
  const property = fc.property(from(...'aB3_-.:'), (rest) => {
    const name = workQueue('ns', `t${rest}`).replace('/queue/ns.work.', '');
    expect(name).toMatch(/^[\w%.-]+$/);
    expect(decodeURIComponent(name)).toBe(`t${rest}`);
  });
  fc.assert(property, { seed: 5 });
  expect(workQueue('ns', 'report.monthly')).toBe('/queue/ns.work.report.monthly');
});

test('a reply address is one destination', () => {
  const property = fc.property(from('/queue/', '/topic/', '/temp-queue/', 'a', ...',*>?.\n\0'), (address) => {
    expect(replyDestination(address)).toMatch(/^\/(queue|topic)\/[\w%./-]*$/);
  });
  fc.assert(property, { seed: 5 });
  for (const plain of ['/queue/a.b', '/topic/é', '/remote-temp-queue/ID:host-1:2'])
    expect(replyDestination(plain)).toBe(plain);
});

test('lists name every queue, and each fits a header', () => {
  const queues = Array.from({ length: 300 }, (_, index) => `/queue/${'q'.repeat(index % 120)}`);
  const lists = compositeDestinations(queues);
  expect(lists.flatMap((list) => list.split(','))).toEqual(queues);
  expect(lists.map(({ length }) => length <= MAX_HEADER_BYTES)).toEqual([true, true]);
});
