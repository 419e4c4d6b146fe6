import { writeJson } from '../../protocol/plain.js';
import type { AnyTaskOptions } from '../../task/options.js';
import { TaskError } from '../../task/task-error.js';
import { whyNotJson } from '../../task/thrown.js';
import { validate } from '../../task/validate.js';

function unstorable(cause: string, error?: unknown): TaskError {
  return new TaskError('invalid_output', `The handler's result ${cause}`, { cause: error });
}

/** The JSON text of what a handler returned. Throws `invalid_output`, since another attempt would return the same. */
export function encodeResult(value: unknown, maxBytes: number): string {
  let text: string;
  try {
    text = writeJson(value, 'result');
  } catch (error) {
    throw unstorable(whyNotJson(error), error);
  }
  const bytes = Buffer.byteLength(text);
  if (bytes > maxBytes) {
    throw unstorable(`is ${bytes} bytes, past the limit of ${maxBytes}. Return it with ctx.file, or raise --max-body.`);
  }
  return text;
}

export async function checkOutput({ output }: AnyTaskOptions, returned: unknown): Promise<unknown> {
  try {
    let checked = await validate(output, returned, 'result');
    // Returning nothing gives null, so a schema may ask for either.
    if (checked.fault !== undefined && returned === undefined) checked = await validate(output, null, 'result');
    if (checked.fault === undefined) return checked.value;
    throw unstorable(`does not fit its output schema: ${checked.fault}.`);
  } catch (error) {
    throw error instanceof TaskError ? error : unstorable('made its output schema throw.', error);
  }
}

/**
 * A copy of the store that shares `--files` sees a running attempt as lost, and removes its folder. The attempt must
 * not then succeed with dead links. A folder is removed whole, so it is enough to look for the first file.
 */
export function filesRemoved(): TaskError {
  const cause = new Error('If a copy of the store uses the same --files, give it its own.');
  return new TaskError('worker_lost', "The attempt's files were removed while it ran.", { retry: true, cause });
}
