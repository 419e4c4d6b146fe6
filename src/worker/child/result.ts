import { NotJson, writeJson } from '../../protocol/plain.js';
import type { AnyTaskOptions } from '../../task/options.js';
import { TaskError } from '../../task/task-error.js';
import { validate } from '../../task/validate.js';
import { describeThrown } from './thrown.js';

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

/** The caller sees this message, so it leaves out what a getter or `toJSON` threw, which is only for admins. */
function whyNotJson(error: unknown): string {
  if (NotJson.is(error)) return `cannot be stored: ${error.message}`;
  const [headline = ''] = describeThrown(error).split('\n');
  if (headline.includes('call stack')) return 'is nested too deeply to be written as JSON. Flatten it.';
  return 'cannot be written as JSON. Return plain data.';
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
