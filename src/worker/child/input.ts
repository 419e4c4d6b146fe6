import { applyPins } from '../../task/defaults.js';
import type { AnyTaskOptions } from '../../task/options.js';
import { readStored } from '../../task/stored-input.js';
import { TaskError } from '../../task/task-error.js';
import { validate } from '../../task/validate.js';

/** The input of a task that has no schema. */
export function readInput(stored: string): unknown {
  return readStored(stored).sent;
}

/** Runs the schema on what the caller sent, then restores the defaults that the schema gave at submit time. */
export async function checkInput({ input: schema }: AnyTaskOptions, stored: string): Promise<unknown> {
  const { sent, pins } = readStored(stored);
  const checked = await validate(schema, sent, 'input', () => readInput(stored));
  if (checked.fault !== undefined)
    throw new TaskError('invalid_input', `The input no longer fits the task's schema: ${checked.fault}.`);
  // Validate again without proxies, since a handler may clone its input or post it to a thread.
  const plain = checked.hasProxies ? await schema?.['~standard'].validate(readInput(stored)) : undefined;
  const { value } = plain && !plain.issues ? plain : checked;
  return pins === undefined ? value : applyPins(value, pins);
}
