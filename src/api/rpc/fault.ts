import { HTTP_STATUS, RaincheckError } from '../../protocol/errors.js';

/** JSON-RPC's standard numbers, which XML-RPC servers use by convention. */
export const PARSE_ERROR = -32700;
export const INVALID_REQUEST = -32600;
export const METHOD_NOT_FOUND = -32601;
const INVALID_PARAMS = -32602;
const INTERNAL_ERROR = -32603;

export const MAX_BATCH = 100;

/** A call that is wrong in the protocol's own terms. */
export class Fault extends RaincheckError {
  constructor(
    readonly number: number,
    message: string,
  ) {
    super(number === METHOD_NOT_FOUND ? 'not_found' : 'invalid_input', message);
  }
}

/** One that comes from a checker process has the fields of a `Fault`, but not its class. */
export function isFault(error: RaincheckError): error is Fault {
  return 'number' in error;
}

export function refuseLongBatch(count: number): void {
  if (count > MAX_BATCH) throw new Fault(INVALID_REQUEST, `A batch has at most ${MAX_BATCH} calls. Split it.`);
}

/** Where there is no standard number, it is the HTTP status. */
export function numberOf(error: RaincheckError): number {
  if (isFault(error)) return error.number;
  if (error.code === 'invalid_input') return INVALID_PARAMS;
  return error.code === 'internal' ? INTERNAL_ERROR : HTTP_STATUS[error.code];
}
