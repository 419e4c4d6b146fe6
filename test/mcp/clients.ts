/** The official MCP clients, and a plain one for what they would never send. */
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import type { apiAt } from '../rig/api.js';
import { ROOT } from '../rig/process.js';
import { findProgram } from '../services/program.js';
import { TOOLS } from '../services/tools.js';

export const MCP_TASKS = join(ROOT, 'test/mcp/tasks.ts');
export const KEYS = { RAINCHECK_KEYS: 'acme:ACME,globex:GLOBEX', RAINCHECK_ADMIN_KEY: 'ROOT' };
export const MODERN = '2026-07-28';
export const TASKS_EXTENSION = 'io.modelcontextprotocol/tasks';

export const hasClients = Boolean(
  findProgram('The MCP SDK', '@modelcontextprotocol/client', [TOOLS], 'npm ci --prefix test/tools'),
);

/** Node's own loader, since vitest's would spend seconds on these packages. */
export const official = (path: string) => createRequire(join(TOOLS, 'any.js'))(`@modelcontextprotocol/${path}`);

const INFO = { name: 'test', version: '1' };

export interface Target {
  url?: string;
  key?: string;
  fetch?: typeof fetch;
  /** A command to start, in place of a URL. */
  stdio?: object;
}

const httpArguments = ({ url, key, fetch }: Target) => [
  new URL(`${url}/mcp`),
  { fetch, requestInit: { headers: key ? { authorization: `Bearer ${key}` } : {} } },
];

/** Lists the tools, as a host does, so that the client checks each result against its tool's schema. */
async function connected(client, transport) {
  await client.connect(transport);
  onTestFinished(() => client.close());
  await client.listTools();
  return client;
}

/** A client of 2025-11-25. With `fillForm`, it takes elicitations. */
export function legacyClient(target: Target, fillForm?: (params, extra) => unknown) {
  const { Client } = official('sdk/client/index.js');
  const client = new Client(INFO, { capabilities: fillForm ? { elicitation: {} } : {} });
  if (fillForm)
    client.setRequestHandler(official('sdk/types.js').ElicitRequestSchema, ({ params }, extra) =>
      fillForm(params, extra),
    );
  const transport = target.stdio
    ? new (official('sdk/client/stdio.js').StdioClientTransport)(target.stdio)
    : new (official('sdk/client/streamableHttp.js').StreamableHTTPClientTransport)(...httpArguments(target));
  return connected(client, transport);
}

/** Starts an MCP task, and resolves to its id. */
export async function startTask(client, name: string, args: object = {}): Promise<string> {
  const request = { method: 'tools/call', params: { name, arguments: args } };
  return (await client.request(request, official('sdk/types.js').CreateTaskResultSchema, { task: {} })).task.taskId;
}

export const taskResult = (client, id: string, options?: object) =>
  client.experimental.tasks.getTaskResult(id, official('sdk/types.js').CallToolResultSchema, options);

/** A client of 2026-07-28. `tasks` is its extension, which it declares unless told not to. */
export async function modernClient(target: Target, { withTasks = true } = {}) {
  const { Client, StreamableHTTPClientTransport } = official('client');
  const tasks = new (official('client/ext/tasks').TasksClientExtension)();
  const options = {
    capabilities: { elicitation: {} },
    versionNegotiation: { mode: { pin: MODERN } },
    extensions: withTasks ? [tasks] : [],
  };
  const transport = target.stdio
    ? new (official('client/stdio').StdioClientTransport)(target.stdio)
    : new StreamableHTTPClientTransport(...httpArguments(target));
  return { client: await connected(new Client(INFO, options), transport), tasks };
}

/** Answers the task's open request for a signal. */
export async function answerForm(tasks, id: string, signal: string, response: object): Promise<void> {
  const key = Object.keys((await tasks.get(id)).inputRequests).find((each) => each.startsWith(`${signal}/`));
  await tasks.update(id, { [key]: response });
}

export const MODERN_META = {
  'io.modelcontextprotocol/protocolVersion': MODERN,
  'io.modelcontextprotocol/clientCapabilities': { extensions: { [TASKS_EXTENSION]: {} } },
};

/** Each call resolves to the HTTP answer. It takes no events, so the answer is always plain JSON. */
export function plainClient(api: Pick<ReturnType<typeof apiAt>, 'post'>) {
  const legacy = (method: string, params: object = {}, headers = {}) =>
    api.post('/mcp', { jsonrpc: '2.0', id: 1, method, params }, headers);
  return {
    legacy,
    modern(method: string, params: Record<string, unknown> = {}, headers = {}) {
      const name = params.name ?? params.taskId ?? params.uri;
      const mirrored = { 'mcp-protocol-version': MODERN, 'mcp-method': method, ...(name && { 'mcp-name': name }) };
      return legacy(method, { _meta: MODERN_META, ...params }, { ...mirrored, ...headers });
    },
    /** Resolves to the tool's result. */
    tool: async (name: string, args?: unknown, _meta?: object) =>
      (await legacy('tools/call', { name, arguments: args, _meta })).body.result,
  };
}
