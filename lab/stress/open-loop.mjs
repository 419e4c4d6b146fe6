import { setTimeout as sleep } from 'node:timers/promises';

/** The most calls to start in one tick, so that a loop that has fallen behind still has time to read responses. */
const LARGEST_BURST = 100;

/**
 * Starts `call(n)` at a steady rate, without waiting for earlier calls, and counts the values that they resolve to. A
 * rejection is counted under its error code. It stops after `seconds`, so `rate` is lower if this process fell behind.
 */
export async function openLoop({ perSecond, seconds }, call) {
  const counts = {};
  const count = (outcome) => {
    counts[outcome] = (counts[outcome] ?? 0) + 1;
  };
  const underWay = new Set();
  const began = performance.now();
  const elapsed = () => (performance.now() - began) / 1000;
  let total = 0;
  for (; elapsed() < seconds; await sleep(5)) {
    for (const due = Math.min(total + LARGEST_BURST, elapsed() * perSecond); total < due; total++) {
      const calling = call(total)
        .then(count, (error) => count(error.code ?? error.message))
        .then(() => underWay.delete(calling));
      underWay.add(calling);
    }
  }
  const rate = total / elapsed();
  await Promise.all(underWay);
  return { counts, total, rate, seconds: elapsed() };
}
