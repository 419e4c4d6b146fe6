/** Answers one message, whatever its transport. Nothing is kept from one message to the next. */
import type { Result } from '../../operations/operations.js';
import { LazyJson } from '../../protocol/json.js';
import { quote, suggest } from '../../protocol/suggest.js';
import { METHOD_NOT_FOUND } from '../rpc/fault.js';
import { type Call, type Channel, type Method, OPEN_STREAM, objectParam, type Streamed } from './call.js';
import { callTool } from './call-tool.js';
import { CORE_TASK_METHODS } from './core-tasks.js';
import { EXTENSION_TASK_METHODS } from './extension-tasks.js';
import { ProtocolFault } from './faults.js';
import { readResource } from './files.js';
import { requireMirrored } from './headers.js';
import { OWN_TOOLS } from './own-tools.js';
import type { Message } from './read.js';
import type { ToolResult } from './results.js';
import { type Era, eraOf, type Meta, VERSION_KEY } from './revisions.js';
import { discover, initialize, serverInfo } from './server-info.js';
import { describeTools } from './tools.js';
import { writeError, writeMessage } from './write.js';

/** A deploy changes the tools and tells no client, so they are not cached for long. */
const CACHE_MS = 60_000;

const SHARED_METHODS: Record<string, Method> = {
  'tools/list': cacheable((call) => ({ tools: [...describeTools(call), ...OWN_TOOLS.map(({ tool }) => tool)] })),
  'tools/call': callTool,
  // A file is found by its link in a result, and so is not listed.
  'resources/list': cacheable(() => ({ resources: [] })),
  'resources/templates/list': cacheable(() => ({ resourceTemplates: [] })),
  'resources/read': cacheable(readResource),
};

const METHODS: Record<Era, Record<string, Method>> = {
  legacy: { initialize, ping: () => ({}), ...SHARED_METHODS, ...CORE_TASK_METHODS },
  modern: { 'server/discover': cacheable(discover), ...SHARED_METHODS, ...EXTENSION_TASK_METHODS },
};

export interface Answer {
  text: string;
  /** For HTTP. */
  status: number;
  /** Pass it to `Operations.delivered` once the text has been sent. */
  fetched?: Result;
}

/** The text of a message that goes before the answer. */
type Interim = string | typeof OPEN_STREAM;

/** It never rejects. */
export async function* answerRequest(channel: Channel, message: Message): AsyncGenerator<Interim, Answer> {
  const id = message.id as string;
  try {
    const call = openCall(channel, message);
    const outcome = await findMethod(call)(call);
    const { fetched, ...result }: Partial<ToolResult> =
      Symbol.asyncIterator in outcome ? yield* written(outcome as Streamed) : outcome;
    const text = writeMessage({ id: new LazyJson(id), result: call.era === 'modern' ? modern(result) : result });
    return { text, status: 200, fetched };
  } catch (thrown) {
    const error = channel.session.gateway.toPublicError(thrown);
    return { text: writeError(id, error), status: error instanceof ProtocolFault ? error.status : 200 };
  }
}

function openCall(channel: Channel, message: Message): Call {
  if (message.fault) throw new ProtocolFault(message.fault.number, message.fault.message);
  const { headers } = channel;
  const meta = objectParam(message, '_meta');
  const version = meta[VERSION_KEY];
  if (headers && typeof version === 'string') requireMirrored(headers, message, version);
  const era = eraOf(message.method as string, meta, headers?.['mcp-protocol-version'] as string | undefined);
  return { ...channel, message, era, meta };
}

function findMethod({ era, message: { method = '' } }: Call): Method {
  const methods = METHODS[era];
  if (Object.hasOwn(methods, method)) return methods[method] as Method;
  const message = `This revision of MCP has no method ${quote(method)} here. ${suggest(method, Object.keys(methods))}`;
  // To a legacy client, a 404 would mean that its session had ended.
  throw new ProtocolFault(METHOD_NOT_FOUND, message, undefined, era === 'modern' ? 404 : 200);
}

async function* written(messages: Streamed): AsyncGenerator<Interim, object> {
  for (;;) {
    const { done, value } = await messages.next();
    if (done) return value;
    yield value === OPEN_STREAM ? value : writeMessage(value);
  }
}

function modern(result: { _meta?: Meta }): object {
  const _meta = { ...result._meta, 'io.modelcontextprotocol/serverInfo': serverInfo() };
  return { resultType: 'complete', ...result, _meta };
}

/** What a caller is shown depends on its key, so no shared cache may hold it. */
function cacheable(method: (call: Call) => object | Promise<object>): Method {
  return async (call) => ({
    ...(await method(call)),
    ...(call.era === 'modern' && { ttlMs: CACHE_MS, cacheScope: 'private' }),
  });
}
