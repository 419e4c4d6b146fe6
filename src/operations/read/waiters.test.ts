import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { StoreEvents } from '../../store/events.js';
import type { Store } from '../../store/store.js';
import { Deadline, operationWaiters } from './waiters.js';

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

function setUp() {
  const events = new StoreEvents();
  const ended = vi.fn(async (_ids: string[]): Promise<string[]> => []);
  const waiters = operationWaiters({ ended } as unknown as Store, events);
  const wait = (id: string, deadline = new Deadline(60_000)) => waiters.add(id, deadline).woken;
  return { events, ended, waiters, wait };
}

test('an end in this process wakes its waiters with the result, and with no read', async () => {
  const { events, ended, wait } = setUp();
  const success = { result: '1', policy: '' };
  const woken = Promise.all([wait('a'), wait('a')]);
  events.emit('ended', 'a', success);
  expect(await woken).toEqual(Array(2).fill({ over: false, success }));
  expect(ended).not.toHaveBeenCalled();
});

test('many hints cost one read for everyone', async () => {
  const { events, ended, wait } = setUp();
  for (const id of ['a', 'b', 'a']) void wait(id);
  for (let count = 0; count < 10; count++) events.emit('outcome');
  await vi.advanceTimersByTimeAsync(100);
  expect(ended.mock.calls).toEqual([[['a', 'b']]]);
});

test('with every hint lost, and through an outage, the slow poll finds the end', async () => {
  const { ended, wait } = setUp();
  ended.mockRejectedValueOnce(new Error('down')).mockResolvedValue(['a']);
  const woken = wait('a');
  await vi.advanceTimersByTimeAsync(2000);
  expect(await woken).toEqual({ over: false });
});

test('deadlines that are abandoned or run out leave nothing behind', async () => {
  const { ended, wait } = setUp();
  const deadline = new Deadline(60_000);
  const woken = Promise.all([wait('a', deadline), wait('b', new Deadline(500))]);
  deadline.abandon();
  await vi.advanceTimersByTimeAsync(1000);
  expect(await woken).toEqual([{ over: true }, { over: true }]);
  expect([vi.getTimerCount(), ended.mock.calls]).toEqual([0, []]);
});

test('an end during the read is not missed', async () => {
  const { events, waiters } = setUp();
  let reads = 0;
  const read = async () => {
    if (++reads === 1) events.emit('ended', 'a');
    return reads;
  };
  expect(await waiters.readUntil(read, (count) => count === 2, new Deadline(60_000), 'a')).toBe(2);
});

test('a close sends everyone away, latecomers included', async () => {
  const { waiters, wait } = setUp();
  const early = wait('a');
  waiters.close();
  expect(await Promise.all([early, wait('b')])).toEqual([{ over: true }, { over: true }]);
});
