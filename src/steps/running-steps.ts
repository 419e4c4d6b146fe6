/**
 * Steps that are still running when their attempt is about to end. One that the handler lost hold of because another
 * call failed, as in `Promise.all`, gets to finish and be stored. Any other has lost a race, and is told to stop. A
 * serial key is kept until it has, so that it does not overlap the key's next operation.
 */
import type { Call, Given } from './call.js';
import type { ReplayHost } from './host.js';

/** With `runsAgain`, the handler will be replayed, so a step's value is still wanted. */
export function hasLostRace({ givenBefore }: Call, given: Given, runsAgain: boolean): boolean {
  // A race against a sleep or a signal is a deadline, and its loser may never end by itself.
  if (givenBefore.waits < given.waits) return true;
  return !runsAgain && givenBefore.errors === given.errors;
}

export function isSerial({ task }: ReplayHost): boolean {
  return task.order?.mode === 'serial';
}

export function endOf(steps: Call[]): Promise<unknown> {
  return Promise.all(steps.map(({ trying }) => trying));
}

/** Resolves when the attempt may end. */
export async function stopSteps(host: ReplayHost, steps: Call[]): Promise<void> {
  const running = steps.filter(({ trying }) => trying);
  if (running.length === 0) return;
  for (const step of running) step.isStopped = true;
  host.abortSignal();
  if (isSerial(host)) await endOf(running);
}
