import { messageOf } from '../../protocol/errors.js';
import { writeInput } from '../../protocol/plain.js';
import { TaskError } from '../task-error.js';

/** What another language is sent. A schema may have put out a value that JSON cannot hold, and would again. */
export function inputText(input: unknown): string {
  try {
    return writeInput(input);
  } catch (error) {
    throw new TaskError('invalid_input', messageOf(error));
  }
}
