import type { AnyTaskOptions } from '../../task/options.js';
import { TaskError } from '../../task/task-error.js';
import { validate } from '../../task/validate.js';

/** The input of a task that has no schema. */
export function readInput(stored: string): unknown {
  return JSON.parse(stored);
}

/** The stored text is what the caller sent, so the schema's defaults and transforms are applied here. */
export async function checkInput(task: AnyTaskOptions, stored: string): Promise<unknown> {
  const parsed = await validate(task.input, readInput(stored), 'input');
  if (parsed.fault === undefined) return parsed.value;
  throw new TaskError('invalid_input', `The input no longer fits the task's schema: ${parsed.fault}.`);
}
