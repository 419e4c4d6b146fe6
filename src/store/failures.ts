import type { OperationError } from '../protocol/wire.js';
import type { Failure } from './records.js';

export function toFailure(error: OperationError): Failure {
  return { code: JSON.stringify(error.code), error: JSON.stringify(error) };
}

/** The two failures that come from a store, and not from an attempt. */
export const CANCELED: Failure = toFailure({ code: 'canceled', message: 'The operation was canceled.' });
export const EXPIRED: Failure = toFailure({
  code: 'expired',
  message: "The operation did not start within its task's startWithin. Retry it, or run more workers.",
});
