import type { Hooks } from '../task/hooks.js';
import { createLog, type LogLevel } from '../telemetry/log.js';
import { runShutdownHook } from '../worker/hooks.js';

const userCounts = new WeakMap<Hooks, number>();

/** Returns a release function. Instances may share a tasks file, so `onShutdown` runs only at the last release. */
export function retainHooks(hooks: Hooks, logLevel: LogLevel): () => Promise<void> {
  userCounts.set(hooks, (userCounts.get(hooks) ?? 0) + 1);
  return async () => {
    const left = (userCounts.get(hooks) as number) - 1;
    userCounts.set(hooks, left);
    if (left === 0) await runShutdownHook(hooks, () => createLog(logLevel));
  };
}
