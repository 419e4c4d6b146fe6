/** Tasks as the extension to 2026-07-28 has them. */
import { invalid, RaincheckError } from '../../protocol/errors.js';
import { type Call, type Method, stringParam } from './call.js';
import { MISSING_CAPABILITY, ProtocolFault } from './faults.js';
import { findOperation, pollOperation } from './find-operation.js';
import { membersIn } from './read.js';
import { outcomeResult } from './results.js';
import { CAPABILITIES_KEY, declaresTasks, TASKS_EXTENSION } from './revisions.js';
import { answerSignal, awaitedSignals, elicitation } from './signals.js';
import { viewTask } from './task-view.js';
import { WAIT_TOOL } from './tool-names.js';

const MAX_RESPONSES = 1000;

export const EXTENSION_TASK_METHODS: Record<string, Method> = {
  async 'tasks/get'(call) {
    const record = await pollOperation(call, taskIdOf(call));
    if (record.status === 'succeeded' || record.status === 'failed')
      return { ...viewTask(call, record), result: { resultType: 'complete', ...(await outcomeResult(call, record)) } };
    const awaited = await awaitedSignals(call.session, record);
    const requests = awaited.map((name) => [name, elicitation(call.session, record, name)]);
    return { ...viewTask(call, record, awaited), inputRequests: requests[0] && Object.fromEntries(requests) };
  },

  async 'tasks/update'(call) {
    const { session, message } = call;
    const record = await findOperation(call, taskIdOf(call));
    const given = message.params.get('inputResponses');
    if (!given?.startsWith('{'))
      throw invalid(
        'tasks/update needs "inputResponses". Send an object with the keys of the task\'s "inputRequests".',
      );
    // Not only those that hold it up now: the answer to one signal wakes the handler, and the others still stand.
    const open = await session.operations.openSignals(record);
    for (const [name, response] of membersIn(given, MAX_RESPONSES))
      if (open.includes(name)) await answerSignal(session, record, name, response).catch(unlessTooLate);
    return {};
  },

  async 'tasks/cancel'(call) {
    const { id } = await findOperation(call, taskIdOf(call));
    await call.session.operations.cancel(call.session, id);
    return {};
  },
};

/** The extension has a server ignore an answer that is no longer wanted. */
function unlessTooLate(error: unknown): void {
  if (!(error instanceof RaincheckError) || error.code !== 'conflict') throw error;
}

function taskIdOf(call: Call): string {
  if (declaresTasks(call.meta)) return stringParam(call, 'taskId');
  const fix = `Declare it in "${CAPABILITIES_KEY}", or call the tool ${WAIT_TOOL}.`;
  const requiredCapabilities = { extensions: { [TASKS_EXTENSION]: {} } };
  const message = `${call.message.method} needs the extension "${TASKS_EXTENSION}". ${fix}`;
  throw new ProtocolFault(MISSING_CAPABILITY, message, { requiredCapabilities });
}
