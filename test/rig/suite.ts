import { afterAll, beforeAll } from 'vitest';
import { type Defer, scope } from '../services/program.js';

/** Starts a server once for the enclosing `describe`. The object that it returns is filled in before the first test. */
export function forSuite<Started extends object>(start: (defer: Defer) => Started | Promise<Started>, ms?: number) {
  const { defer, cleanUp } = scope();
  const started = {} as Started;
  beforeAll(async () => void Object.assign(started, await start(defer)), ms);
  afterAll(cleanUp);
  return started;
}
