import { Fault } from '../rpc/fault.js';

export const HEADER_MISMATCH = -32020;
export const MISSING_CAPABILITY = -32021;
export const UNSUPPORTED_VERSION = -32022;

/** A fault for which MCP prescribes an HTTP status. Any other error in a request is answered with a 200. */
export class ProtocolFault extends Fault {
  constructor(
    number: number,
    message: string,
    readonly data?: object,
    readonly status: number = 400,
  ) {
    super(number, message);
  }
}
