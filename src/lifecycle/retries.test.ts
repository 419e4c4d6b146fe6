import fc from 'fast-check';
import { expect, test } from 'vitest';
import { GUARANTEES, packPolicy, unpackPolicy } from './policy.js';
import { afterFailure, backoff, MAX_BACKOFF_MS, MAX_RETRY_AFTER_MS } from './retries.js';

const seeded = { seed: 20_260_105 };
const error = { code: 'handler_error', message: 'It threw.' };
const CHARGED = [
  { kind: 'error', error, permanent: false },
  { kind: 'timeout' },
  { kind: 'crashed', detail: '' },
  { kind: 'lapsed' },
];
const FREE = [
  { kind: 'displaced', detail: '' },
  { kind: 'handed-back', detail: '' },
];
const failures = fc.constantFrom(...CHARGED, ...FREE);
const policies = (...guarantees) =>
  fc.record({
    guarantee: fc.constantFrom(...guarantees),
    retries: fc.nat(5),
    backoffMs: fc.nat(),
    timeoutMs: fc.nat(),
  });
const repeating = policies('at-least-once', 'exactly-once');
const after = (failures, free = 0) => ({ attempt: failures + free + 1, failures });
const jitters = fc.double({ min: 0, max: 1, noNaN: true });

test('an operation fails at the charged failure after its last retry, whatever free ones come between', () => {
  const property = fc.property(repeating, fc.array(failures, { maxLength: 30, size: 'max' }), (policy, history) => {
    let failures = 0;
    const failedAt = history.findIndex((failure) => {
      const decision = afterFailure(policy, after(failures), failure);
      if (decision.charged) failures++;
      return decision.kind === 'fail';
    });
    const chargedAt = history.flatMap((failure, index) => (CHARGED.includes(failure) ? [index] : []));
    expect(failedAt).toBe(chargedAt[policy.retries] ?? -1);
  });
  fc.assert(property, seeded);
});

test('at-most-once is never run again, nor is a permanent error', () => {
  const property = fc.property(policies('at-most-once'), repeating, failures, (once, policy, failure) => {
    expect(afterFailure(once, after(0), failure).kind).toBe('fail');
    expect(afterFailure(policy, after(0), { kind: 'error', error, permanent: true })).toEqual({ kind: 'fail', error });
  });
  fc.assert(property, seeded);
});

test('an attempt that never began goes back to the queue at no cost, whatever its guarantee', () => {
  const property = fc.property(
    policies(...GUARANTEES),
    fc.constantFrom(...FREE),
    fc.nat(9),
    (policy, failure, failures) => {
      const decision = afterFailure(policy, after(failures), { ...failure, notBegun: true });
      expect(decision).toMatchObject({ kind: 'retry', charged: false, delayMs: 0 });
    },
  );
  fc.assert(property, seeded);
});

test('only a displaced attempt comes back alone, and only a throw or a timeout waits', () => {
  const policy = { guarantee: 'at-least-once', retries: 3, backoffMs: 1000, timeoutMs: 1000 };
  const decisions = [...CHARGED, ...FREE].map((failure) => afterFailure(policy, after(2), failure, () => 0));
  expect(decisions.map(({ delayMs }) => delayMs)).toEqual([4000, 4000, 0, 0, 0, 0]);
  expect(decisions.map(({ alone }) => alone)).toEqual([false, false, false, false, true, false]);
});

test('a crowd that was killed from outside goes on together once, and then alone', () => {
  const killed = { kind: 'displaced', detail: '', busyProcessKilled: true };
  const property = fc.property(repeating, fc.nat(5), fc.nat(2), (policy, failures, free) => {
    expect(afterFailure(policy, after(failures, free), killed)).toMatchObject({ charged: false, alone: free > 0 });
  });
  fc.assert(property, seeded);
});

test('a backoff is a whole number that starts at the first delay, never shrinks, and stops at an hour', () => {
  const property = fc.property(
    fc.nat(MAX_BACKOFF_MS),
    fc.oneof(fc.nat(20), fc.nat(1e9)),
    jitters,
    (first, failures, jitter) => {
      const delay = backoff(first, failures, jitter);
      expect(Number.isInteger(delay)).toBe(true);
      expect(delay).toBeGreaterThanOrEqual(first);
      expect(delay).toBeLessThanOrEqual(MAX_BACKOFF_MS);
      if (failures < 32) expect(backoff(first, failures + 1, 0)).toBeGreaterThanOrEqual(delay);
    },
  );
  fc.assert(property, seeded);
});

test('a policy survives being stored', () => {
  const property = fc.property(
    policies(...GUARANTEES),
    fc.option(fc.nat(), { nil: undefined }),
    (policy, keepAfterFetchMs) => {
      expect(unpackPolicy(packPolicy({ ...policy, keepAfterFetchMs }))).toEqual({ ...policy, keepAfterFetchMs });
    },
  );
  fc.assert(property, seeded);
});

test('a Retry-After is never cut short, and one past the limit ends the retries', () => {
  const asked = fc.integer({ min: 1, max: 2 * MAX_RETRY_AFTER_MS });
  const kinds = fc.constantFrom(CHARGED[0], CHARGED[1], FREE[1]);
  const property = fc.property(repeating, kinds, asked, jitters, (policy, failure, retryAfterMs, jitter) => {
    const usual = afterFailure(policy, after(0), failure, () => jitter);
    const decision = afterFailure(policy, after(0), { ...failure, retryAfterMs }, () => jitter);
    if (usual.kind === 'fail') return void expect(decision).toEqual(usual);
    if (retryAfterMs > MAX_RETRY_AFTER_MS)
      return void expect(decision).toMatchObject({ kind: 'fail', error: { message: expect.stringMatching(/over/) } });
    expect(decision.delayMs).toBeGreaterThanOrEqual(Math.max(usual.delayMs, retryAfterMs));
    expect(decision.delayMs).toBeLessThanOrEqual(Math.max(usual.delayMs, retryAfterMs * 1.1 + 1));
  });
  fc.assert(property, seeded);
});
