import { OperationFailed, RaincheckError } from '../protocol/errors.js';
import type { Caller } from './caller.js';
import type { Fetched, Result } from './operations.js';
import { viewError } from './read/view.js';

/** For callers to whom anything but a result is an error. */
export function resultOf(fetched: Fetched, caller: Caller): Result {
  if (fetched.result !== undefined) return fetched;
  const error = viewError(fetched.error, caller);
  if (error) throw new OperationFailed(fetched.id, error);
  throw new RaincheckError('not_ready', `The operation is ${fetched.status}. Ask again later, or wait for it.`);
}
