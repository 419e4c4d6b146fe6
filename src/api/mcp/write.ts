/** Writes MCP messages, each on one line. */
import type { RaincheckError } from '../../protocol/errors.js';
import { LazyJson } from '../../protocol/json.js';
import { INVALID_PARAMS, numberOf } from '../rpc/fault.js';
import { RateLimited } from '../session.js';
import { ProtocolFault } from './faults.js';

/** MCP counts a name or an id that leads nowhere as a bad parameter. */
const MISSING = ['unknown_task', 'unknown_operation', 'not_found'];

export function writeMessage(fields: object): string {
  // In JSON text a line break is only white space.
  return encode({ jsonrpc: '2.0', ...fields }).replace(/[\r\n]/g, ' ');
}

/** `id` is JSON text, and is unset if the request could not be read. */
export function writeError(id: string | undefined, error: RaincheckError): string {
  const code = MISSING.includes(error.code) && !('number' in error) ? INVALID_PARAMS : numberOf(error);
  const data = {
    code: error.code,
    retryAfter: error instanceof RateLimited ? error.retryAfterS : undefined,
    ...(error instanceof ProtocolFault && error.data),
  };
  return writeMessage({ id: id && new LazyJson(id), error: { code, message: error.message, data } });
}

/** A `LazyJson` is spliced in as it is, so a stored result is never parsed, and none of its numbers is rounded. */
function encode(value: unknown): string {
  if (value instanceof LazyJson) return value.text;
  if (Array.isArray(value)) return `[${value.map(encode).join(',')}]`;
  if (typeof value !== 'object' || value === null) return JSON.stringify(value);
  const members = Object.entries(value).filter(([, member]) => member !== undefined);
  return `{${members.map(([name, member]) => `${JSON.stringify(name)}:${encode(member)}`).join(',')}}`;
}
