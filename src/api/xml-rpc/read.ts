/** Turns an XML-RPC body into its calls, with each parameter as JSON text. */
import { type Refusal, refusalOf } from '../../operations/submit/checkers/job.js';
import { RaincheckError } from '../../protocol/errors.js';
import { decodedToJson } from '../../protocol/json.js';
import { Fault, INVALID_REQUEST, refuseLongBatch } from '../rpc/fault.js';
import type { RpcReader } from '../rpc/request.js';
import { decodeCall, type MethodCall } from './decode.js';

/** No method takes this many parameters, so a longer list is still refused after it is cut to this length. */
const MAX_PARAMS = 8;

export type XmlCall = { method: string; params: string[]; refusal?: undefined } | { params: []; refusal: Refusal };

export const READ_CALLS: RpcReader<XmlCall> = {
  name: 'xml-rpc',
  run({ body, maxBytes }) {
    const call = decodeCall(body);
    if (call.method !== 'system.multicall') return { isBatch: false, requests: [asText(call, maxBytes)] };
    const [list] = call.params;
    if (!Array.isArray(list)) throw invalidMulticall();
    refuseLongBatch(list.length);
    return { isBatch: true, requests: list.map((entry) => readEntry(entry, maxBytes)) };
  },
};

function readEntry(entry: { methodName?: unknown; params?: unknown } | null, maxBytes: number): XmlCall {
  try {
    const { methodName: method, params = [] } = entry ?? {};
    if (typeof method !== 'string' || method === 'system.multicall' || !Array.isArray(params)) throw invalidMulticall();
    return asText({ method, params }, maxBytes);
  } catch (error) {
    if (!(error instanceof RaincheckError)) throw error;
    return { params: [], refusal: refusalOf(error) };
  }
}

function asText({ method, params }: MethodCall, maxBytes: number): XmlCall {
  return { method, params: params.slice(0, MAX_PARAMS).map((param) => decodedToJson(param, maxBytes).text) };
}

function invalidMulticall(): Fault {
  return new Fault(INVALID_REQUEST, 'A multicall takes an array of { methodName, params }, none of them a multicall.');
}
