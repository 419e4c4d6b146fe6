/** Turns whatever a handler threw into an error that can be stored. Even inspecting the value may throw. */

import { inspect } from 'node:util';
import type { AttemptFailure } from '../lifecycle/retries.js';
import { NotJson } from '../protocol/plain.js';
import { isTaskError, NotBegun, retryAfterIn } from './task-error.js';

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

export function toAttemptFailure(thrown: unknown, thrower = 'The handler'): AttemptFailure & { kind: 'error' } {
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
  const error = { code: 'handler_error', message: `${thrower} threw an error.`, detail: describeThrown(thrown) };
  return { kind: 'error', permanent: false, error };
}

/** The caller sees this message, so it leaves out what a getter or `toJSON` threw, which is only for admins. */
export function whyNotJson(error: unknown): string {
  if (NotJson.is(error)) return `cannot be stored: ${error.message}`;
  const [headline = ''] = describeThrown(error).split('\n');
  if (headline.includes('call stack')) return 'is nested too deeply to be written as JSON. Flatten it.';
  return 'cannot be written as JSON. Return plain data.';
}
