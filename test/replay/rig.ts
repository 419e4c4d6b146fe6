import { onTestFinished } from 'vitest';
import { task } from '../../src/task/task.js';
import { createTestRaincheck } from '../../src/testing/index.js';

export { OperationFailed } from '../../src/protocol/errors.js';
export { RetryLater } from '../../src/task/retry-later.js';
export { TaskError } from '../../src/task/task-error.js';
export { task };

export async function rig(tasks, options = {}) {
  const raincheck = await createTestRaincheck({ tasks, now: '2026-01-05T10:00:00Z', ...options });
  onTestFinished(() => raincheck.close());
  return raincheck;
}

export const echo = task({ name: 'echo', run: (input) => input });

/** Submits a task named "flow", and moves the clock until it has ended or needs a signal. */
export async function flow(run, { tasks = [], crashAfterEachStep = false, ...options } = {}) {
  const raincheck = await rig([task({ name: 'flow', run, ...options }), echo, ...tasks], { crashAfterEachStep });
  const { id } = await raincheck.submit('flow');
  const operation = await raincheck.finish(id);
  const retry = async (how?) => {
    await raincheck.retry(id, how);
    return raincheck.finish(id);
  };
  return { ...operation, raincheck, retry, result: () => raincheck.result(id) };
}

/** Counts calls by name. */
export function counter() {
  const counts: Record<string, number> = {};
  const count = (name) => {
    counts[name] = (counts[name] ?? 0) + 1;
    return counts[name];
  };
  return { counts, count };
}

export const fail = (error): never => {
  throw error;
};
