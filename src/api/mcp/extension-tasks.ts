/** Tasks as the extension to 2026-07-28 has them. */

import { digest } from '../../lifecycle/ids.js';
import type { OperationRecord } from '../../operations/operations.js';
import { invalid, RaincheckError } from '../../protocol/errors.js';
import { type Call, type Method, stringParam } from './call.js';
import { MISSING_CAPABILITY, ProtocolFault } from './faults.js';
import { findOperation, pollOperation } from './find-operation.js';
import { elicitation, openQuestions, type Question, questionsFor, takeAnswer } from './questions.js';
import { membersIn } from './read.js';
import { outcomeResult } from './results.js';
import { CAPABILITIES_KEY, declaresTasks, type Meta, showsForms, TASKS_EXTENSION } from './revisions.js';
import { viewTask } from './task-view.js';
import { WAIT_TOOL } from './tool-names.js';

const MAX_RESPONSES = 1000;
/** `NAME/COUNT/DIGEST` */
const REQUEST_KEY = /^(.+)\/(\d+)\/\w+$/s;

export const EXTENSION_TASK_METHODS: Record<string, Method> = {
  async 'tasks/get'(call) {
    const record = await pollOperation(call, taskIdOf(call));
    if (record.status === 'succeeded' || record.status === 'failed') {
      const { fetched, ...result } = await outcomeResult(call, record);
      return { ...viewTask(call, record), result: { resultType: 'complete', ...result }, fetched };
    }
    const questions = await openQuestions(call.session, record);
    if (questions.length === 0) return viewTask(call, record);
    const lacksForms = !showsForms(call.meta[CAPABILITIES_KEY] as Meta);
    const asked = lacksForms ? [] : questions.filter(({ isPaused }) => !isPaused);
    const inputRequests = Object.fromEntries(asked.map((question) => keyedRequest(call, record, question)));
    return { ...viewTask({ ...call, lacksForms }, record, questions), inputRequests };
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
    const open = await questionsFor(session, record, await session.operations.openSignals(record));
    const responses = [...membersIn(given, MAX_RESPONSES)];
    for (const question of open) {
      const [, response] = responses.find(([key]) => isCurrentKey(key, question)) ?? [];
      if (response !== undefined) await takeAnswer(session, record, question.name, response).catch(unlessTooLate);
    }
    return {};
  },

  async 'tasks/cancel'(call) {
    const { id } = await findOperation(call, taskIdOf(call));
    await call.session.operations.cancel(call.session, id);
    return {};
  },
};

/**
 * A key may not be used again after its answer, nor for a different request. So it has the count of unused answers, and a
 * digest of the request, which a deploy may change.
 */
function keyedRequest({ session }: Call, record: OperationRecord, question: Question): [string, object] {
  const request = elicitation(session, record, question);
  return [`${question.name}/${question.count}/${digest(JSON.stringify(request)).slice(0, 8)}`, request];
}

/** A key's count is the higher one if the stored count has expired while the form was open. */
function isCurrentKey(key: string, question: Question): boolean {
  const [, name, count] = REQUEST_KEY.exec(key) ?? [];
  return name === question.name && Number(count) >= question.count;
}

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
