/** Tasks as 2025-11-25 has them. */
import type { OperationRecord } from '../../operations/operations.js';
import { checkCursor } from '../../operations/read/listing.js';
import { invalid, RaincheckError } from '../../protocol/errors.js';
import { quote } from '../../protocol/suggest.js';
import { hasEnded } from '../../protocol/wire.js';
import { type Call, type Method, OPEN_STREAM, type Streamed, stringParam } from './call.js';
import { findOperation, isToolCall, pollOperation } from './find-operation.js';
import { FormRequests } from './form-requests.js';
import { ProgressReports } from './progress.js';
import { openQuestions } from './questions.js';
import { outcomeResult } from './results.js';
import { viewTask } from './task-view.js';

export const CORE_TASK_METHODS: Record<string, Method> = {
  'tasks/get': async (call) => viewWithSignals(call, await pollOperation(call, stringParam(call, 'taskId'))),

  'tasks/result': taskResult,

  async 'tasks/list'(call) {
    const { session } = call;
    const { operations, next } = await session.operations.list(session, { cursor: cursorOf(call) });
    const tasks = await Promise.all(operations.filter(isToolCall).map((record) => viewWithSignals(call, record)));
    return { tasks, nextCursor: next };
  },

  async 'tasks/cancel'(call) {
    const { session } = call;
    const record = await findOperation(call, stringParam(call, 'taskId'));
    if (hasEnded(record.status)) throw tooLateToCancel(record);
    const after = await session.operations.cancel(session, record.id);
    if (after.status !== 'canceled') throw tooLateToCancel(after);
    return viewTask(call, after);
  },
};

function tooLateToCancel({ status }: OperationRecord): RaincheckError {
  return invalid(`The task cannot be canceled, because it has ended (${status}). tasks/result has its outcome.`);
}

function cursorOf(call: Call): string | undefined {
  if ((call.message.params.get('cursor') ?? 'null') === 'null') return undefined;
  const cursor = stringParam(call, 'cursor');
  try {
    return checkCursor(cursor);
  } catch {
    throw invalid(`${quote(cursor)} is not a cursor. Pass the "nextCursor" of the page before.`);
  }
}

async function viewWithSignals(call: Call, record: OperationRecord): Promise<object> {
  return viewTask(call, record, await openQuestions(call.session, record));
}

/** Blocks until the operation ends, and asks for each signal that it waits for meanwhile. */
async function* taskResult(call: Call): Streamed {
  const { session } = call;
  const { id } = await pollOperation(call, stringParam(call, 'taskId'));
  const related = { 'io.modelcontextprotocol/related-task': { taskId: id } };
  const reports = new ProgressReports(call, related);
  const forms = new FormRequests(session, related);
  const states = session.operations.watch(session, id, call.abandoned);
  let state = await states.next();
  while (!state.done) {
    const record = state.value;
    if (!call.lacksForms) yield* forms.update(record);
    if (hasEnded(record.status)) {
      const result = await outcomeResult(call, record);
      return { ...result, _meta: { ...result._meta, ...related } };
    }
    yield OPEN_STREAM;
    yield* reports.of(record);
    const change = states.next();
    yield* forms.askAgainUntil(change, record);
    state = await change;
  }
  throw new RaincheckError(
    'unavailable',
    'This server is shutting down, and the task goes on. Ask for its result again.',
  );
}
