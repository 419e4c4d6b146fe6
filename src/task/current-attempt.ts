/** Which attempt the running code belongs to, through any number of awaits, timers and callbacks. */
import { AsyncLocalStorage } from 'node:async_hooks';

export interface CurrentAttempt {
  readonly job: { readonly key: number; readonly task: string };
  readonly ended: boolean;
  /** The same for all the attempts that one worker runs in this process. `host` is for `createRaincheck`. */
  readonly resources: { readonly host: unknown };
  /** Settles as `handling` does, or resolves if the handler is left behind. The attempt then ends with its task's `run`. */
  untilLeft(handling: Promise<unknown>): Promise<unknown>;
}

/** A tasks file may import another copy of this package than the one that runs it. */
const KEY = Symbol.for('raincheck.currentAttempt');
const shared = globalThis as { [KEY]?: AsyncLocalStorage<CurrentAttempt | undefined> };
shared[KEY] ??= new AsyncLocalStorage();

export const currentAttempt: AsyncLocalStorage<CurrentAttempt | undefined> = shared[KEY];

/** Runs `work` outside any attempt, so that the programs it starts can outlive this attempt and serve others. */
export function outsideAttempt<Value>(work: () => Value): Value {
  return currentAttempt.run(undefined, work);
}
