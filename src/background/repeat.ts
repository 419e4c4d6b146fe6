import { setTimeout as sleep } from 'node:timers/promises';

/** Does the work now, and again after each pause, until `signal` aborts. */
export async function repeat(everyMs: number, signal: AbortSignal, work: () => Promise<void>): Promise<void> {
  do await work();
  while (await sleep(everyMs, true, { signal }).catch(() => false));
}
