/** Takes a JSON-RPC body apart, and leaves each parameter as the text that was sent. */
import type { Job } from '../../operations/submit/checkers/job.js';
import { messageOf } from '../../protocol/errors.js';
import { checkEnvelope, decodeText } from '../../protocol/json.js';
import { Fault, INVALID_REQUEST, MAX_BATCH, PARSE_ERROR, refuseLongBatch } from '../rpc/fault.js';
import { membersOf, partsOf } from './parts.js';

/** A batch, a request and its params. */
const ENVELOPE_LEVELS = 3;
/** More than any request or method has, so that what is past it need not be read. */
const MOST_MEMBERS = 32;

export interface RpcRequest {
  /** JSON text. Unset for a notification. */
  id?: string;
  /** Unset where this is no JSON-RPC 2.0 request. */
  method?: string;
  params: string[] | Record<string, string>;
}

export const READ_REQUESTS: Job<{ body: Uint8Array }, { isBatch: boolean; requests: RpcRequest[] }> = {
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
    // Before the parse, which would first build all of it, at twenty times its size.
    if (json.startsWith('[')) refuseLongBatch(partsOf(json, MAX_BATCH + 1).length);
    checkEnvelope(text, ENVELOPE_LEVELS);
    return json;
  } catch (error) {
    throw error instanceof Fault ? error : new Fault(PARSE_ERROR, messageOf(error));
  }
}

function readRequest(json: string): RpcRequest {
  const members = json.startsWith('{') ? membersOf(json, MOST_MEMBERS + 1) : new Map<string, string>();
  const { jsonrpc = '', id, method = '', params = '[]' } = Object.fromEntries(members);
  const hasGoodId = id === undefined || /^["\dn-]/.test(id);
  const isGood =
    jsonrpc.startsWith('"') && JSON.parse(jsonrpc) === '2.0' && method.startsWith('"') && /^[[{]/.test(params);
  if (!isGood || !hasGoodId || members.size > MOST_MEMBERS) return { id: (hasGoodId && id) || 'null', params: [] };
  return {
    id,
    method: JSON.parse(method),
    params: params.startsWith('[')
      ? partsOf(params, MOST_MEMBERS)
      : Object.fromEntries(membersOf(params, MOST_MEMBERS)),
  };
}
