/** Maps Raincheck's error codes to gRPC statuses. The original code is sent too, as the `reason` of an `ErrorInfo`. */
import { Metadata, type StatusObject, status } from '@grpc/grpc-js';
import type { ErrorCode, RaincheckError } from '../../protocol/errors.js';
import type { Operation, OperationError, Step } from '../../protocol/wire.js';
import { RateLimited } from '../session.js';
import { encode, pack } from './schema.js';

/** An error's message appears twice in the trailers, and clients accept only 8 kB of trailers. */
const MAX_MESSAGE_LENGTH = 500;

const REFUSAL_STATUS: Record<ErrorCode, status> = {
  not_ready: status.FAILED_PRECONDITION,
  invalid_input: status.INVALID_ARGUMENT,
  unauthorized: status.UNAUTHENTICATED,
  forbidden: status.PERMISSION_DENIED,
  unknown_task: status.NOT_FOUND,
  unknown_operation: status.NOT_FOUND,
  not_found: status.NOT_FOUND,
  method_not_allowed: status.UNIMPLEMENTED,
  conflict: status.FAILED_PRECONDITION,
  already_processed: status.ALREADY_EXISTS,
  too_large: status.RESOURCE_EXHAUSTED,
  unsupported_type: status.FAILED_PRECONDITION,
  invalid_range: status.OUT_OF_RANGE,
  idempotency_mismatch: status.ALREADY_EXISTS,
  operation_failed: status.FAILED_PRECONDITION,
  rate_limited: status.RESOURCE_EXHAUSTED,
  queue_full: status.RESOURCE_EXHAUSTED,
  headers_too_large: status.RESOURCE_EXHAUSTED,
  internal: status.INTERNAL,
  unavailable: status.UNAVAILABLE,
};

const FAILURE_STATUS = new Map([
  ['timeout', status.DEADLINE_EXCEEDED],
  ['expired', status.DEADLINE_EXCEEDED],
  ['worker_lost', status.ABORTED],
  ['handler_error', status.INTERNAL],
  ['invalid_output', status.INTERNAL],
]);

export function refusalStatus(error: RaincheckError): StatusObject {
  const code = REFUSAL_STATUS[error.code];
  const message =
    error.message.length > MAX_MESSAGE_LENGTH ? `${error.message.slice(0, MAX_MESSAGE_LENGTH)}…` : error.message;
  const metadata = new Metadata();
  metadata.set('raincheck-code', error.code);
  metadata.set('grpc-status-details-bin', encode('google.rpc.Status', toStatus(code, { code: error.code, message })));
  if (error instanceof RateLimited) metadata.set('grpc-retry-pushback-ms', `${1000 * error.retryAfterS}`);
  return { code, details: toWellFormed(`${error.code}: ${message}`), metadata };
}

export function failureStatus({ status: ending, error }: Operation | Step): object | undefined {
  if (!error) return undefined;
  return toStatus(ending === 'canceled' ? status.CANCELLED : (FAILURE_STATUS.get(error.code) ?? status.UNKNOWN), error);
}

/** Replaces lone surrogates, which protobuf's UTF-8 strings cannot hold. */
export function toWellFormed(text: string): string {
  return text.replace(/\p{Cs}/gu, '\ufffd');
}

function toStatus(code: status, error: OperationError): object {
  const metadata = error.detail === undefined ? {} : { detail: toWellFormed(error.detail) };
  const info = pack('google.rpc.ErrorInfo', { reason: toWellFormed(error.code), domain: 'raincheck', metadata });
  return { code, message: toWellFormed(`${error.code}: ${error.message}`), details: [info] };
}
