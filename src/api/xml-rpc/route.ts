/** XML-RPC, with the usual introspection and multicall. Faults go out with HTTP 200. */
import { errorOf } from '../../operations/submit/checkers/job.js';
import { refuseToken } from '../../operations/tokens.js';
import { invalid, OperationFailed, type RaincheckError } from '../../protocol/errors.js';
import { LazyJson } from '../../protocol/json.js';
import type { Exchange } from '../http/exchange.js';
import { Calls, findMethod } from '../rpc/calls.js';
import { numberOf } from '../rpc/fault.js';
import { type Answer, METHODS, type Method } from '../rpc/methods.js';
import { encodeArray, encodeValue } from './encode.js';
import { READ_CALLS, type XmlCall } from './read.js';

const XML_DECLARATION = '<?xml version="1.0" encoding="UTF-8"?>';
const BY_NAME = { params: { name: 'string' }, required: 1 };

const SYSTEM_METHODS = new Map<string, Omit<Method, 'run'>>([
  ['system.listMethods', { params: {}, required: 0, returns: 'array', help: 'Names every method.' }],
  ['system.methodHelp', { ...BY_NAME, returns: 'string', help: 'Says what a method does.' }],
  ['system.methodSignature', { ...BY_NAME, returns: 'array', help: "Gives a method's types." }],
  [
    'system.multicall',
    { params: { calls: 'array' }, required: 1, returns: 'array', help: 'Makes several calls, in order.' },
  ],
]);

export async function answerXmlRpc(exchange: Exchange): Promise<void> {
  const { gateway, reply } = exchange;
  let content: string;
  try {
    const { calls, isBatch, requests } = await Calls.open(exchange, READ_CALLS);
    const answers = await calls.answerEach(requests, (call) => (isBatch ? answerInBatch : answer)(calls, call));
    content = `<params><param>${isBatch ? encodeArray(answers) : answers[0]}</param></params>`;
  } catch (error) {
    content = `<fault>${encodeFault(gateway.toPublicError(error))}</fault>`;
  }
  reply.sendText(`${XML_DECLARATION}<methodResponse>${content}</methodResponse>`, 'text/xml; charset=utf-8');
}

async function answer(calls: Calls, call: XmlCall): Promise<string> {
  if (call.refusal) throw errorOf(call.refusal);
  const { method, params } = call;
  if (SYSTEM_METHODS.has(method)) {
    refuseToken(calls.session);
    return encodeValue(introspect(method, params[0]?.startsWith('"') && JSON.parse(params[0])), false);
  }
  const given = params.map((text) => new LazyJson(text, true));
  return calls.run(method, given, (answered: Answer) =>
    'result' in answered ? encodeValue(JSON.parse(answered.result), true) : encodeValue(answered.value, false),
  );
}

function answerInBatch(calls: Calls, call: XmlCall): Promise<string> {
  return answer(calls, call).then(
    (value) => encodeArray([value]),
    (error: unknown) => encodeFault(calls.session.gateway.toPublicError(error)),
  );
}

function introspect(method: string, name: unknown): unknown {
  if (method === 'system.listMethods') return [...Object.keys(METHODS), ...SYSTEM_METHODS.keys()];
  if (typeof name !== 'string') throw invalid(`Give ${method} the name of a method.`);
  const { params, required, returns, help } = SYSTEM_METHODS.get(name) ?? findMethod(name);
  if (method === 'system.methodHelp') return `${name}(${Object.keys(params).join(', ')}): ${help}`;
  const types = [returns, ...Object.values(params)];
  return types.map((_, count) => types.slice(0, count + 1)).slice(required);
}

/** A fault has only a number and a string, so the string begins with Raincheck's error code. */
function encodeFault(error: RaincheckError): string {
  const codes = error instanceof OperationFailed ? `${error.code}: ${error.error.code}` : error.code;
  return encodeValue({ faultCode: numberOf(error), faultString: `${codes}: ${error.message}` }, false);
}
