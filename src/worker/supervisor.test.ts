import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { tempFolder } from '../../test/rig/process.js';
import { Supervisor } from './supervisor.js';

const TASKS = `import { task } from 'raincheck';
export default task({ name: 'once', guarantee: 'at-most-once', run: () => 'ran' });`;

test('work that waits for a file which never finishes loading goes back, and the worker says why', async (context) => {
  const tasksFile = join(tempFolder(), 'tasks.ts');
  writeFileSync(tasksFile, TASKS);
  const log = { info: vi.fn(), warn: vi.fn(), error: vi.fn() };
  const supervisor = new Supervisor({
    setup: { tasksFile, store: 'memory:', maxResultBytes: 100, logLevel: 'silent', settings: {}, logStyle: 'json' },
    tasks: [{ name: 'once', atMostOnce: true }],
    workers: 1,
    capacity: 4,
    log,
  });
  context.onTestFinished(() => {
    vi.useRealTimers();
    return supervisor.close();
  });
  const report = vi.fn();
  await supervisor.start({ ready() {}, report, delayed() {} });
  writeFileSync(tasksFile, `await new Promise(() => {});\n${TASKS}`);

  vi.useFakeTimers({ toFake: ['setTimeout'] });
  // The first tenant takes the spare, so the second needs a new process.
  for (const key of [1, 2])
    supervisor.run({ key, task: 'once', tenant: `t${key}`, input: '{}', atMostOnce: true }, false);
  vi.runOnlyPendingTimers();
  vi.useRealTimers();

  const ending = expect.objectContaining({ kind: 'handed-back', notBegun: true });
  await expect.poll(() => report).toHaveBeenCalledWith({ kind: 'ended', key: 2, ending });
  expect(log.error.mock.calls[0][0].detail).toMatch(/still loading the tasks file/);
  writeFileSync(tasksFile, TASKS);
  await expect.poll(() => supervisor.unrunnableTasks.size).toBe(0);
});
