/** Runs the built command line as a user would. Its processes are killed when the test ends. */
import { onTestFinished } from 'vitest';
import { type Defer, newFolder } from '../services/program.js';
import { type RaincheckOptions, startRaincheck } from './raincheck.js';

export { ROOT } from './raincheck.js';
export type { Defer };
export const untilTestEnds: Defer = (cleanUp) => onTestFinished(async () => void (await cleanUp()));

export const tempFolder = (defer = untilTestEnds) => newFolder(defer);

export type Launch = RaincheckOptions & { defer?: Defer };

export function launch(args: string[], { defer = untilTestEnds, cwd = newFolder(defer), ...options }: Launch = {}) {
  return startRaincheck(args, defer, { cwd, ...options });
}

/** Runs a command, and resolves to its exit code and output. */
export function raincheck(args: string[], options?: Launch) {
  return launch(args, options).closed;
}
