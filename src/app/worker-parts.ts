/** What a worker is made of, whether its port is a store or a gateway. */
import type { Catalog, ServedTask } from '../backend/catalog.js';
import { SetupError } from '../protocol/errors.js';
import { isRemote } from '../task/remote.js';
import type { Metrics } from '../telemetry/metrics.js';
import type { SupervisedTask } from '../worker/groups.js';
import { ON_FAILURE_TASK } from '../worker/hooks.js';
import type { Worker } from '../worker/worker.js';

export const NO_WORKERS = 'With --workers 0, "work" would have nothing to do. Give it 1 or more.';
export const NOTHING_TO_WORK_ON =
  'Every task in this file is remote(), so "work" would have nothing to do. Give it a tasks file that has their handlers.';

/** The tasks that have a handler here or, with `--only`, those of them that it names. */
export function tasksToWork(catalog: Catalog, only: string[] | undefined): ServedTask[] {
  if (!only) return catalog.tasks.filter(({ options }) => !isRemote(options));
  const tasks = catalog.only(catalog.terms.has(ON_FAILURE_TASK) ? [...only, ON_FAILURE_TASK] : only);
  const remote = tasks.find(({ options }) => isRemote(options));
  if (remote)
    throw new SetupError(`Task "${remote.name}" is remote(), so it has no handler here. Leave it out of --only.`);
  return tasks;
}

/** For a worker that has no place for files. It would claim such a task's operations, only to fail each. */
export function refuseUploads(tasks: ServedTask[]): void {
  const task = tasks.find(({ options }) => Object.keys(options.uploads ?? {}).length > 0);
  if (!task) return;
  throw new SetupError(
    `Task "${task.name}" takes uploads, so with a network store its worker needs the place where they are kept. ` +
      'Name it with --files (in the library, "files"), or leave the task out with --only.',
  );
}

export function supervisedTasks(tasks: ServedTask[]): SupervisedTask[] {
  return tasks.map(({ name, policy }) => ({ name, atMostOnce: policy.guarantee === 'at-most-once' }));
}

export function addWorkerGauges(metrics: Metrics, worker: Worker, capacity: number): void {
  metrics.gauge('worker_running', 'Attempts that this process is running.', () => worker.running);
  metrics.gauge('worker_capacity', 'Attempts that this process can run at once.', () => capacity);
}
