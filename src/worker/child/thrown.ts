/** Turns whatever a handler threw into an error that can be stored. Even inspecting the value may throw. */
import { inspect } from 'node:util';
import type { AttemptFailure } from '../../lifecycle/retries.js';
import { isTaskError, NotBegun, retryAfterIn } from '../../task/task-error.js';

const LONGEST_CODE = 100;
const LONGEST_MESSAGE = 4000;
const LONGEST_DETAIL = 8000;

function truncate(text: string, length: number): string {
  return text.length > length ? `${text.slice(0, length)}…` : text;
}

export function describeThrown(thrown: unknown): string {
  try {
    const text = typeof thrown === 'string' ? thrown : inspect(thrown, { maxStringLength: LONGEST_DETAIL });
    return truncate(text, LONGEST_DETAIL);
  } catch {
    return 'A value that throws when it is looked at.';
  }
}

export function toAttemptFailure(thrown: unknown): AttemptFailure {
  try {
    if (isTaskError(thrown)) {
      const code = truncate(String(thrown.code || 'handler_error'), LONGEST_CODE);
      const detail = thrown.cause === undefined ? undefined : describeThrown(thrown.cause);
      const retryAfterMs = retryAfterIn(thrown);
      return {
        kind: 'error',
        permanent: !thrown.retry,
        ...(thrown instanceof NotBegun && { notBegun: true }),
        ...(retryAfterMs !== undefined && { retryAfterMs }),
        error: { code, message: truncate(String(thrown.message), LONGEST_MESSAGE), detail },
      };
    }
  } catch {
    // It cannot be read as a TaskError, so it is treated like any other thrown value.
  }
  const error = { code: 'handler_error', message: 'The handler threw an error.', detail: describeThrown(thrown) };
  return { kind: 'error', permanent: false, error };
}
