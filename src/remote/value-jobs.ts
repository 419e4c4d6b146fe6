/** What a handler's process does to an input and a result, as jobs that a gateway can give to a checker process. */
import type { AttemptFailure } from '../lifecycle/retries.js';
import type { FindTask, Job } from '../operations/submit/checkers/job.js';
import { messageOf } from '../protocol/errors.js';
import { parseJson } from '../protocol/json.js';
import { inputText } from '../task/foreign/payloads.js';
import { checkStoredInput } from '../task/read-input.js';
import { TaskError } from '../task/task-error.js';
import { toAttemptFailure } from '../task/thrown.js';
import { checkOutput, encodeResult } from '../worker/child/result.js';

export type Failure = AttemptFailure & { kind: 'error' };
/** JSON text, or why the attempt fails. */
export type Checked = string | Failure;

export interface ValueRequest {
  text: string;
  /** Set if the task's schema is to run. */
  task?: string;
  /** Begins a message, as in "The handler's result". */
  subject: string;
  maxBytes: number;
  /** See `canKeep`. A step's value is not kept as it was sent, since a replay could not give it so. */
  keepsText?: boolean;
}

export const HANDLER_INPUT: Job<ValueRequest, Checked> = {
  name: 'handler-input',
  async run({ task, text }, findTask) {
    const options = await findTask(task as string);
    return checkStoredInput(options, text).then(inputText).catch(toAttemptFailure);
  },
};

export const HANDLER_VALUE: Job<ValueRequest, Checked> = {
  name: 'handler-value',
  async run({ task, text, subject, maxBytes, keepsText }, findTask: FindTask) {
    const options = task === undefined ? undefined : await findTask(task);
    try {
      const value = readValue(text, subject);
      if (options) return encodeResult(await checkOutput(options, value), maxBytes);
      return keepsText && canKeep(text, maxBytes) ? text : encodeResult(value, maxBytes);
    } catch (thrown) {
      return toAttemptFailure(thrown);
    }
  },
};

/**
 * Whether JSON can be stored as it was sent. Writing it again would turn 1.0 into 1, and move keys that are numbers.
 * Readers that do not parse it rely on its being one line with no padding, and on plain slashes in its file links.
 */
export function canKeep(text: string, maxBytes: number): boolean {
  return !/[\n\r]|^\s|\s$|\\\//.test(text) && text.isWellFormed() && Buffer.byteLength(text) <= maxBytes;
}

/** Reads by the same rules as an input, so no integer is rounded. Throws `invalid_output`. */
export function readValue(text: string, subject: string): unknown {
  try {
    return parseJson(text).value;
  } catch (error) {
    if (!(error as Error).cause)
      throw new TaskError('invalid_output', `${subject} cannot be stored. ${messageOf(error)}`);
    const cause = (error as Error).cause;
    throw new TaskError('invalid_output', `${subject} is not JSON. Send one JSON value, as text.`, { cause });
  }
}
