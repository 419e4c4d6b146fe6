import { SetupError } from '../protocol/errors.js';
import type { ForeignHandler } from './foreign/handlers.js';
import type { AnyTaskOptions } from './options.js';
import { TaskError } from './task-error.js';

/** A tasks file may import another copy of this package than the one that runs it. */
const BRAND = Symbol.for('raincheck.remote');

/** In place of a handler, for a task that only remote workers run. */
export function remote<Result = unknown>(...unexpected: never[]): ForeignHandler<Result> {
  if (unexpected.length > 0)
    throw new SetupError('remote takes nothing, as in run: remote(). The worker is given the URL of the gateway.');
  const run: ForeignHandler<Result> = async (_input, { task }) => {
    const fix = 'Give remote() as the whole of "run". In a test, give the task a handler that stands in for it.';
    throw new TaskError('handler_error', `Task "${task}" is remote, so it has no handler here. ${fix}`);
  };
  return Object.defineProperty(run, BRAND, { value: true });
}

/** `run: remote`, with no call, can only mean the same. */
Object.defineProperty(remote, BRAND, { value: true });

export function isRemote({ run }: AnyTaskOptions): boolean {
  return BRAND in run;
}
