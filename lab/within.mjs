import { setTimeout as sleep } from 'node:timers/promises';

/** Polls `holds` for up to `seconds`, and resolves to whether it became true. */
export async function within(seconds, holds) {
  for (const until = performance.now() + seconds * 1000; performance.now() < until; await sleep(100)) {
    if (await holds()) return true;
  }
  return false;
}
