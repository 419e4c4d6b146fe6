/** JSON-RPC 2.0. */
import { HTTP_STATUS, OperationFailed, type RaincheckError } from '../../protocol/errors.js';
import { type Json, LazyJson } from '../../protocol/json.js';
import type { Exchange } from '../http/exchange.js';
import { Calls } from '../rpc/calls.js';
import { Fault, INVALID_REQUEST, isFault, numberOf } from '../rpc/fault.js';
import type { Answer, Params } from '../rpc/methods.js';
import type { RpcRequest } from '../rpc/request.js';
import { RateLimited } from '../session.js';
import { READ_REQUESTS } from './read.js';

const REQUEST_HINT = 'Send {"jsonrpc": "2.0", "id": 1, "method": "…", "params": […]}.';

export async function answerJsonRpc(exchange: Exchange): Promise<void> {
  const { gateway, reply } = exchange;
  try {
    const { calls, isBatch, requests } = await Calls.open(exchange, READ_REQUESTS);
    const answers = await calls.answerEach(requests, (request) => answerOne(calls, request));
    // Notifications get no response.
    if (answers.length === 0) reply.sendEmpty(204);
    else reply.sendJson(isBatch ? `[${answers.join(',')}]` : (answers[0] as string));
  } catch (thrown) {
    const error = gateway.toPublicError(thrown);
    // An error from before the JSON-RPC was read keeps its HTTP status, for proxies and clients to see.
    if (!isFault(error)) reply.status = HTTP_STATUS[error.code];
    if (error.code === 'unauthorized') reply.headers['www-authenticate'] = 'Bearer';
    reply.sendJson(failure('null', error));
  }
}

async function answerOne(calls: Calls, { id, method, params }: RpcRequest): Promise<string | undefined> {
  if (method === undefined)
    return failure(id ?? 'null', new Fault(INVALID_REQUEST, `This is not a JSON-RPC 2.0 request. ${REQUEST_HINT}`));
  try {
    const encode = id === undefined ? undefined : (answer: Answer): string => success(id, answer);
    return (await calls.run(method, readParams(params), encode)) || undefined;
  } catch (thrown) {
    const error = calls.session.gateway.toPublicError(thrown);
    return id === undefined ? undefined : failure(id, error);
  }
}

function readParams(params: RpcRequest['params']): Json[] | Params {
  if (Array.isArray(params)) return params.map((text) => new LazyJson(text));
  return Object.fromEntries(Object.entries(params).map(([name, text]) => [name, new LazyJson(text)]));
}

function success(id: string, answer: Answer): string {
  return `{"jsonrpc":"2.0","id":${id},"result":${'result' in answer ? answer.result : JSON.stringify(answer.value)}}`;
}

function failure(id: string, error: RaincheckError): string {
  const data = {
    code: error.code,
    error: error instanceof OperationFailed ? error.error : undefined,
    retryAfter: error instanceof RateLimited ? error.retryAfterS : undefined,
  };
  return `{"jsonrpc":"2.0","id":${id},"error":${JSON.stringify({ code: numberOf(error), message: error.message, data })}}`;
}
