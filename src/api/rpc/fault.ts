import { HTTP_STATUS, RaincheckError } from '../../protocol/errors.js';

/** JSON-RPC's standard error numbers, which XML-RPC servers also use by convention. */
export const PARSE_ERROR = -32700;
export const INVALID_REQUEST = -32600;
export const METHOD_NOT_FOUND = -32601;
export const INVALID_PARAMS = -32602;
const INTERNAL_ERROR = -32603;

export const MAX_BATCH = 100;

/** A call that breaks the rules of the RPC protocol itself. */
export class Fault extends RaincheckError {
  constructor(
    readonly number: number,
    message: string,
  ) {
    super(number === METHOD_NOT_FOUND ? 'not_found' : 'invalid_input', message);
  }
}

/** Not `instanceof`, because an error from a checker process keeps its fields but loses its class. */
export function isFault(error: RaincheckError): error is Fault {
  return 'number' in error;
}

export function refuseLongBatch(count: number): void {
  if (count > MAX_BATCH) throw new Fault(INVALID_REQUEST, `A batch has at most ${MAX_BATCH} calls. Split it.`);
}

/** An error with no standard number uses its HTTP status. */
export function numberOf(error: RaincheckError): number {
  if (isFault(error)) return error.number;
  if (error.code === 'invalid_input') return INVALID_PARAMS;
  return error.code === 'internal' ? INTERNAL_ERROR : HTTP_STATUS[error.code];
}
