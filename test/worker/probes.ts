/** How a test observes handlers and their processes, and the gate files that it creates to let them continue. */

import { spawnSync } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished } from 'vitest';
import { type DeploymentOptions, deployment } from '../rig/deployment.js';
import { ROOT, tempFolder } from '../rig/process.js';

export const UNRULY = join(ROOT, 'test/worker/tasks.ts');

export const unruly = (options?: DeploymentOptions) => deployment({ tasks: UNRULY, ...options });

type Printer = { output: { stdout: string } };

export function logOf({ output }: Printer) {
  return output.stdout
    .split('\n')
    .slice(0, -1)
    .map((line) => JSON.parse(line));
}

/** Waits for a line about an operation. */
export async function logged(printer: Printer, msg: string, id: string, attempt = 1) {
  const find = () => logOf(printer).find((line) => line.msg === msg && line.id === id && line.attempt === attempt);
  await expect.poll(find, { message: `"${msg}" from attempt ${attempt}` }).toBeDefined();
  return find();
}

/** Waits for an attempt to begin, and returns the id of its process. */
export async function began(printer: Printer, id: string, attempt = 1): Promise<number> {
  return (await logged(printer, 'began', id, attempt)).pid;
}

export function newGate() {
  const gate = join(tempFolder(), 'gate');
  return { gate, open: (suffix = '') => writeFileSync(gate + suffix, '') };
}

/** A file for a task's `gate` or `cure`, which does not exist until it is opened. */
export function newLatch(folder: string) {
  const path = join(folder, randomUUID());
  return { path, open: () => writeFileSync(path, '') };
}

/** Suspends a worker. In the middle of a write it would hold SQLite's lock, so this retries until a submit succeeds. */
export async function freeze(worker, api, task: string) {
  onTestFinished(() => worker.signal('SIGCONT'));
  const suspendAndSubmit = async () => {
    worker.signal('SIGSTOP');
    const { status } = await api.post(`/v1/tasks/${task}`);
    if (status !== 202) {
      worker.signal('SIGCONT');
      await api.submit(task);
    }
    return status;
  };
  await expect.poll(suspendAndSubmit).toBe(202);
}

/** A zombie counts as gone: in a container, nothing may be there to reap an orphan. */
export function isRunning(pid: number) {
  return /^\s*[^Z\s]/.test(spawnSync('ps', ['-o', 'stat=', '-p', String(pid)], { encoding: 'utf8' }).stdout);
}

export const codesOf = (attempts) => attempts.map(({ error }) => error?.code);

export const times = <Value>(count: number, make: (index: number) => Value) =>
  Promise.all(Array.from({ length: count }, (_, index) => make(index)));
