import { expect, test, vi } from 'vitest';
import { Attempt } from './attempt.js';

test('an attempt whose neighbours keep putting off its timeout gets no new ones, and then times out', () => {
  const runner = { abort: vi.fn(), retire: vi.fn(), kill: vi.fn() };
  const policy = JSON.stringify(['at-least-once', 0, 1000, 2000, null]);
  const attempt = new Attempt(7, { policy }, 0, 10_000, runner);
  attempt.startedAt = 0;
  attempt.creditDelay(11_000, true);
  attempt.enforce(11_000);
  expect(runner.retire).not.toHaveBeenCalled();
  attempt.enforce(12_000);
  expect(runner.retire).toHaveBeenCalledWith(7);
  expect(runner.abort).not.toHaveBeenCalled();
  attempt.enforce(13_000);
  expect(runner.abort).toHaveBeenCalledWith(7, 'timeout');
});
