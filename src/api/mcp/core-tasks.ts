/** Tasks as 2025-11-25 has them. */
import { randomBytes } from 'node:crypto';
import type { OperationRecord } from '../../operations/operations.js';
import { invalid, RaincheckError } from '../../protocol/errors.js';
import { hasEnded } from '../../protocol/wire.js';
import { type Call, type Channel, type Method, type Streamed, stringParam } from './call.js';
import { findOperation, isToolCall, pollOperation } from './find-operation.js';
import { ProgressReports } from './progress.js';
import { type Message, stringIn } from './read.js';
import { outcomeResult } from './results.js';
import { answerSignal, awaitedSignals, elicitation } from './signals.js';
import { viewTask } from './task-view.js';

/** The answer to an elicitation may reach any gateway, so its id says what was asked. It grants nothing. */
const ELICITATION_ID = /^signal\/([^/]+)\/([^/]+)\/\w+$/;
const elicitationId = (id: string, name: string): string => `signal/${id}/${name}/${randomBytes(6).toString('hex')}`;

export const CORE_TASK_METHODS: Record<string, Method> = {
  'tasks/get': async (call) => viewWithSignals(call, await pollOperation(call, stringParam(call, 'taskId'))),

  'tasks/result': taskResult,

  async 'tasks/list'(call) {
    const { session, message } = call;
    const cursor = (message.params.get('cursor') ?? 'null') === 'null' ? undefined : stringParam(call, 'cursor');
    const { operations, next } = await session.operations.list(session, { cursor });
    const tasks = await Promise.all(operations.filter(isToolCall).map((record) => viewWithSignals(call, record)));
    return { tasks, nextCursor: next };
  },

  async 'tasks/cancel'(call) {
    const before = await findOperation(call, stringParam(call, 'taskId'));
    const after = hasEnded(before.status) ? before : await call.session.operations.cancel(call.session, before.id);
    if (after !== before && after.status === 'canceled') return viewTask(call, after);
    throw invalid(`The task cannot be canceled, because it has ended (${after.status}). tasks/result has its outcome.`);
  },
};

/** Takes a client's response to an elicitation. Rejects as a signal would, and the operation then goes on waiting. */
export async function takeResponse(channel: Channel, { id, result }: Message): Promise<void> {
  // An error means that the client could not show the form.
  if (result === undefined) return;
  const [, operationId, name] = ELICITATION_ID.exec(stringIn(id) ?? '') ?? [];
  if (!operationId || !name)
    throw invalid('This server sent no request with that id. Answer with the id of its elicitation/create.');
  await answerSignal(channel.session, await findOperation(channel, operationId), name, result);
}

async function viewWithSignals(call: Call, record: OperationRecord): Promise<object> {
  return viewTask(call, record, await awaitedSignals(call.session, record));
}

/** Blocks until the operation ends, and asks for each signal that it waits for meanwhile. */
async function* taskResult(call: Call): Streamed {
  const { session } = call;
  const { id } = await pollOperation(call, stringParam(call, 'taskId'));
  const related = { 'io.modelcontextprotocol/related-task': { taskId: id } };
  const reports = new ProgressReports(call, related);
  const asked = new Map<string, string>();
  for await (const record of session.operations.watch(session, id, call.abandoned)) {
    const isOver = hasEnded(record.status);
    if (!call.lacksForms && (isOver || record.suspended)) yield* updateForms(call, record, asked, related);
    if (isOver) {
      const result = await outcomeResult(call, record);
      return { ...result, _meta: { ...result._meta, ...related } };
    }
    yield;
    yield* reports.of(record);
  }
  throw new RaincheckError(
    'unavailable',
    'This server is shutting down, and the task goes on. Ask for its result again.',
  );
}

/** `asked` has the id of the request for each signal. One that was answered elsewhere, or timed out, is withdrawn. */
async function* updateForms(
  { session }: Call,
  record: OperationRecord,
  asked: Map<string, string>,
  _meta: object,
): AsyncGenerator<object> {
  const awaited = await awaitedSignals(session, record);
  for (const [name, requestId] of asked) {
    if (awaited.includes(name)) continue;
    asked.delete(name);
    yield { method: 'notifications/cancelled', params: { requestId, reason: 'It is no longer awaited.', _meta } };
  }
  for (const name of awaited.filter((each) => !asked.has(each))) {
    asked.set(name, elicitationId(record.id, name));
    yield { id: asked.get(name), ...elicitation(session, record, name, _meta) };
  }
}
