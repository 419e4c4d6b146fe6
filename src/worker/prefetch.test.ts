import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { Prefetch } from './prefetch.js';

const plain = (id: number) => ({ id, attempt: 1, failures: 0, policy: '["at-least-once"]' });
const once = (id: number) => ({ ...plain(id), policy: '["at-most-once"]' });

beforeEach(() => void vi.useFakeTimers({ toFake: ['performance'] }));
afterEach(() => void vi.useRealTimers());

/** A worker with four slots, behind an endless backlog. */
function working() {
  const running = [];
  const tasks = [{ name: 'plain' }, { name: 'once', limit: 8 }];
  const confirm = vi.fn(async (claimed) => ({ claimed, since: 0 }));
  const worker = {
    demand: () => (running.length < 4 ? { limit: 4 - running.length, tasks } : undefined),
    receive: (_claim, { claimed }) => void running.push(...claimed),
  };
  const prefetch = new Prefetch(worker, { confirm }, () => {});
  let last = 0;
  /** Claims, and then ends what is running after `ms`. Returns the size of the claim. */
  function round(ms: number) {
    const claim = prefetch.demand();
    if (claim)
      prefetch.receive(
        claim,
        Array.from({ length: claim.limit }, () => plain(++last)),
        0,
      );
    expect(running.length).toBe(4);
    vi.advanceTimersByTime(ms);
    for (const each of running.splice(0)) prefetch.ended(each);
    return claim?.limit ?? 0;
  }
  return { prefetch, running, round, confirm };
}

test('slow work is never claimed ahead', () => {
  const { round } = working();
  expect(new Set(Array.from({ length: 100 }, () => round(50)))).toEqual(new Set([4]));
});

test('short work is, and what then finds no slot goes back in time', () => {
  const { prefetch, running, round } = working();
  expect(Array.from({ length: 27 }, () => round(1)).slice(24)).toEqual([4, 12, 4]);
  prefetch.startHeld();
  expect(running.map(({ id }) => id)).toEqual([109, 110, 111, 112]);
  expect(prefetch.takeOlderThan(1000)).toEqual([]);
  vi.advanceTimersByTime(1000);
  expect(prefetch.takeOlderThan(1000).map(({ id }) => id)).toEqual([113, 114, 115, 116]);
  expect(prefetch.demand()).toBeUndefined();
});

test('the worker is given what it asked for, though it has no demand when the answer comes', () => {
  const receive = vi.fn();
  const prefetch = new Prefetch({ demand: vi.fn().mockReturnValueOnce({ limit: 1, tasks: [{}] }), receive });
  prefetch.receive(prefetch.demand(), [plain(1)], 0);
  expect(receive.mock.calls[0][1].claimed).toEqual([plain(1)]);
});

test('at-most-once work is confirmed only once it has a slot, and no more is claimed meanwhile', async () => {
  const { prefetch, running, round, confirm } = working();
  for (let count = 0; count < 25; count++) round(1);
  prefetch.receive(prefetch.demand(), [1, 2, 3, 4, 5, 6].map(once), 0);
  expect([prefetch.startHeld(), running]).toEqual([0, []]);
  await confirm.mock.results[0].value;
  expect(confirm.mock.calls).toEqual([[[1, 2, 3, 4].map(once)]]);
  for (const each of running.splice(0)) prefetch.ended(each);
  expect(prefetch.demand().tasks).toEqual([{ name: 'plain' }]);
});
