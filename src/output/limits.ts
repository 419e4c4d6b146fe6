import { TaskError } from '../task/task-error.js';

/** The first two count the values that stand. Each later attempt of the operation reads them all. */
export const MAX_OUTPUT_VALUES = 500_000;
export const MAX_OUTPUT_BYTES: number = 16 * 2 ** 20;
export const MAX_VALUE_BYTES: number = 2 ** 20;

/** Throws `invalid_output` unless a value of `size` bytes may follow `count` values of `bytes` in all. */
export function requireRoom(count: number, bytes: number, size: number): void {
  if (size > MAX_VALUE_BYTES) {
    const cause = `A value of the output is ${size} bytes, past the limit of ${MAX_VALUE_BYTES}.`;
    throw new TaskError('invalid_output', `${cause} Split it, or store it with ctx.file and emit the link.`);
  }
  if (count < MAX_OUTPUT_VALUES && bytes + size <= MAX_OUTPUT_BYTES) return;
  const limit = count < MAX_OUTPUT_VALUES ? `${MAX_OUTPUT_BYTES / 2 ** 20} MB` : `${MAX_OUTPUT_VALUES} values`;
  const cause = `The output is past its limit of ${limit} for one operation.`;
  throw new TaskError('invalid_output', `${cause} Emit less, or store the data with ctx.file.`);
}
