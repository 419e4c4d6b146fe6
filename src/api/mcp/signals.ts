/** The signals that an operation waits for. */
import type { OperationRecord } from '../../operations/operations.js';
import { LazyJson, refuseLarge } from '../../protocol/json.js';
import type { Schema } from '../openapi/shapes.js';
import { jsonSchemaOf } from '../openapi/task-schemas.js';
import type { Session } from '../session.js';
import { taskNamed } from './tools.js';

/** The declared signals that hold the operation up. While its handler still runs, it may not need them after all. */
export async function awaitedSignals({ operations }: Session, record: OperationRecord): Promise<string[]> {
  return record.suspended?.waitsFor === 'signal' ? operations.openSignals(record) : [];
}

export function signalSchema(session: Session, { task }: OperationRecord, name: string): Schema {
  const { $schema, ...schema } = jsonSchemaOf(taskNamed(session, task)?.options.signals?.[name], 'input');
  return schema;
}

export async function sendSignal(session: Session, id: string, name: string, json: string): Promise<void> {
  await session.signal(id, name, signalValue(session, json));
}

export function signalValue({ gateway }: Session, json: string): LazyJson {
  refuseLarge(json, gateway.options.maxBodyBytes);
  return new LazyJson(json);
}
