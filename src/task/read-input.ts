import { quote } from '../protocol/suggest.js';
import { type InputRules, rootOf } from './check-input.js';
import { applyPins } from './defaults.js';
import { readStored } from './stored-input.js';
import { TaskError } from './task-error.js';
import { validate } from './validate.js';

/** The input of a task that has no schema. */
export function readInput(stored: string): unknown {
  return readStored(stored).sent;
}

/** Runs the schema on what the caller sent, then restores the defaults that the schema gave at submit time. */
export async function checkStoredInput(rules: InputRules, stored: string): Promise<unknown> {
  const { input: schema, signal } = rules;
  const { sent, pins } = readStored(stored);
  const checked = await validate(schema, sent, rootOf(rules), () => readInput(stored));
  if (checked.fault !== undefined) {
    const what = signal === undefined ? 'The input' : `The signal ${quote(signal)}`;
    throw new TaskError('invalid_input', `${what} no longer fits the task's schema: ${checked.fault}.`);
  }
  // Validate again without proxies, since a handler may clone its input or post it to a thread.
  const plain = checked.hasProxies ? await schema?.['~standard'].validate(readInput(stored)) : undefined;
  const { value } = plain && !plain.issues ? plain : checked;
  return pins === undefined ? value : applyPins(value, pins);
}
