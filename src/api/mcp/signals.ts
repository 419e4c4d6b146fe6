/** Asks a client for the signals that an operation waits for, and sends its answers on. */
import type { OperationRecord } from '../../operations/operations.js';
import { invalid } from '../../protocol/errors.js';
import { LazyJson, refuseLarge } from '../../protocol/json.js';
import type { Schema } from '../openapi/shapes.js';
import { jsonSchemaOf } from '../openapi/task-schemas.js';
import type { Session } from '../session.js';
import { formOf } from './forms.js';
import { membersIn, stringIn } from './read.js';
import { taskNamed } from './tools.js';

/** The declared signals that hold the operation up. While its handler still runs, it may not need them after all. */
export async function awaitedSignals({ operations }: Session, record: OperationRecord): Promise<string[]> {
  return record.suspended?.waitsFor === 'signal' ? operations.openSignals(record) : [];
}

export function signalSchema(session: Session, { task }: OperationRecord, name: string): Schema {
  const { $schema, ...schema } = jsonSchemaOf(taskNamed(session, task)?.options.signals?.[name], 'input');
  return schema;
}

/** It must be the same at each poll, because clients take a change for a new request under an old key. */
export function elicitation(session: Session, record: OperationRecord, name: string, _meta?: object): object {
  const schema = signalSchema(session, record, name);
  const asking = `Task "${record.task}" waits for "${name}".`;
  const message = typeof schema.description === 'string' ? `${asking} ${schema.description}` : asking;
  const { requestedSchema } = formOf(schema);
  return { method: 'elicitation/create', params: { mode: 'form', message, requestedSchema, _meta } };
}

/**
 * `response` is the JSON text of an elicitation's result. Only `accept` sends a signal. A refusal is not a value that
 * the task declared, and to cancel the operation would skip what its handler does about a timeout, such as a refund.
 */
export async function answerSignal(
  session: Session,
  record: OperationRecord,
  name: string,
  response: string,
): Promise<void> {
  const members = membersIn(response, 8);
  const action = stringIn(members.get('action'));
  if (action === 'decline' || action === 'cancel') return;
  if (action !== 'accept')
    throw invalid(
      'The answer has no "action" of accept, decline or cancel. Send {"action": "accept", "content": {…}}.',
    );
  const value = formOf(signalSchema(session, record, name)).valueOf(members.get('content'));
  await sendSignal(session, record.id, name, value);
}

export async function sendSignal(session: Session, id: string, name: string, json: string): Promise<void> {
  refuseLarge(json, session.gateway.options.maxBodyBytes);
  await session.signal(id, name, new LazyJson(json));
}
