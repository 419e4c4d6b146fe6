/** `tools/call`: submits, and answers with an MCP task or, to a client without tasks, after a bounded wait. */
import type { ServedTask } from '../../backend/catalog.js';
import type { OperationRecord } from '../../operations/operations.js';
import { Fault, INVALID_PARAMS, METHOD_NOT_FOUND } from '../rpc/fault.js';
import { type Call, type Streamed, stringParam } from './call.js';
import { OWN_TOOLS } from './own-tools.js';
import type { ToolArguments } from './read.js';
import { refusalResult } from './results.js';
import { declaresTasks } from './revisions.js';
import { submitTool } from './submit.js';
import { newTask } from './task-view.js';
import { findTool } from './tools.js';
import { waitForResult } from './waiting.js';

export async function* callTool(call: Call): Streamed {
  const name = stringParam(call, 'name');
  const asksForTask = call.era === 'legacy' && call.message.params.get('task')?.startsWith('{');
  const own = OWN_TOOLS.find(({ tool }) => tool.name === name);
  if (!call.message.toolArguments?.rest.startsWith('{'))
    throw new Fault(INVALID_PARAMS, 'The "arguments" of a tool must be an object, as its inputSchema says.');
  if (own && asksForTask) throw new Fault(METHOD_NOT_FOUND, `${name} cannot run as a task. Call it without "task".`);
  const task = own ? undefined : findTool(call.session, name);
  // Such a client can read only a task or an error, and a refused submit has no operation to be the task.
  if (task && asksForTask) return { task: newTask(call, await submit(call, task)) };
  try {
    if (own) return yield* own.run(call, takeArguments(call).rest);
    const record = await submit(call, task as ServedTask);
    if (call.era === 'modern' && declaresTasks(call.meta)) return { resultType: 'task', ...newTask(call, record) };
    return yield* waitForResult(call, record);
  } catch (thrown) {
    // Clients show a tool's error to the model, which can correct its call. They may not show a JSON-RPC error.
    return refusalResult(call.session.gateway.toPublicError(thrown));
  }
}

async function submit(call: Call, task: ServedTask): Promise<OperationRecord> {
  const { operation } = await submitTool(call, task, takeArguments(call));
  call.onOperation?.(operation.id);
  call.onInputStored?.();
  return operation;
}

/** Takes them out of the message, so that they can be garbage-collected during a wait. */
function takeArguments({ message }: Call): ToolArguments {
  const taken = message.toolArguments as ToolArguments;
  message.toolArguments = undefined;
  return taken;
}
