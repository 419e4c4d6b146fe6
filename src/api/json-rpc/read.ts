/** Splits a JSON-RPC body into requests, and keeps each parameter as the text that was sent. */
import { messageOf } from '../../protocol/errors.js';
import { checkEnvelope, decodeText } from '../../protocol/json.js';
import { membersOf, partsOf } from '../../protocol/json-parts.js';
import { Fault, INVALID_REQUEST, MAX_BATCH, PARSE_ERROR, refuseLongBatch } from '../rpc/fault.js';
import type { RpcReader, RpcRequest } from '../rpc/request.js';

/** The levels of nesting around an input: the batch, the request and its params. */
const ENVELOPE_LEVELS = 3;
/** More members than any valid request or params has, so the rest need not be read. */
const MAX_MEMBERS = 32;

export const READ_REQUESTS: RpcReader<RpcRequest> = {
  name: 'json-rpc',
  run({ body }) {
    const json = readBody(body);
    const isBatch = json.startsWith('[');
    const requests = (isBatch ? partsOf(json, MAX_BATCH) : [json]).map(readRequest);
    if (requests.length === 0) throw new Fault(INVALID_REQUEST, 'The batch is empty. Put a request in it.');
    return { isBatch, requests };
  },
};

function readBody(body: Uint8Array): string {
  try {
    const text = decodeText(body);
    const json = text.trim();
    // Count before parsing, because a parsed batch takes twenty times the memory of its text.
    if (json.startsWith('[')) refuseLongBatch(partsOf(json, MAX_BATCH + 1).length);
    checkEnvelope(text, ENVELOPE_LEVELS);
    return json;
  } catch (error) {
    throw error instanceof Fault ? error : new Fault(PARSE_ERROR, messageOf(error));
  }
}

function readRequest(json: string): RpcRequest {
  const members = json.startsWith('{') ? membersOf(json, MAX_MEMBERS + 1) : new Map<string, string>();
  const { jsonrpc = '', id, method = '', params = '[]' } = Object.fromEntries(members);
  const hasValidId = id === undefined || /^["\dn-]/.test(id);
  const isValid =
    jsonrpc.startsWith('"') && JSON.parse(jsonrpc) === '2.0' && method.startsWith('"') && /^[[{]/.test(params);
  if (!isValid || !hasValidId || members.size > MAX_MEMBERS) return { id: (hasValidId && id) || 'null', params: [] };
  const texts = params.startsWith('[')
    ? partsOf(params, MAX_MEMBERS)
    : Object.fromEntries(membersOf(params, MAX_MEMBERS));
  return { id, method: JSON.parse(method), params: texts };
}
