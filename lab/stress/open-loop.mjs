import { setTimeout as sleep } from 'node:timers/promises';

/** When the loop falls behind, this cap leaves it time to read the answers. */
const LARGEST_BURST = 100;

/**
 * Starts `call(n)` at a steady rate, however slowly the earlier ones are answered, and counts what the calls resolve
 * to. A call that rejects counts under its error's code. It stops on time, so `rate` is lower if this process fell behind.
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
