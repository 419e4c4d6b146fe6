import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { Prefetch } from './prefetch.js';

beforeEach(() => void vi.useFakeTimers({ toFake: ['performance'] }));
afterEach(() => void vi.useRealTimers());

/** A worker with four slots, behind an endless backlog. */
function working() {
  const running = [];
  const prefetch = new Prefetch({
    demand: () => (running.length < 4 ? { limit: 4 - running.length, tasks: [] } : undefined),
    receive: (_claim, { claimed }) => void running.push(...claimed),
  });
  let last = 0;
  /** Claims, and then ends what is running after `ms`. Returns the size of the claim. */
  function round(ms: number) {
    const claim = prefetch.demand();
    if (claim)
      prefetch.receive(
        claim,
        Array.from({ length: claim.limit }, () => ({ id: ++last })),
        0,
      );
    expect(running.length).toBe(4);
    vi.advanceTimersByTime(ms);
    for (const each of running.splice(0)) prefetch.ended(each);
    return claim?.limit ?? 0;
  }
  return { prefetch, running, round };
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
  const prefetch = new Prefetch({ demand: vi.fn().mockReturnValueOnce({ limit: 1, tasks: [] }), receive });
  prefetch.receive(prefetch.demand(), [{ id: 1 }], 0);
  expect(receive.mock.calls[0][1].claimed).toEqual([{ id: 1 }]);
});
