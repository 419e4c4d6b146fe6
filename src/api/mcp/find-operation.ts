/** An MCP task is a call of a tool, so the operations of built-in tasks, such as webhooks, do not exist here. */
import { type OperationRecord, unknownOperation } from '../../operations/operations.js';
import { isBuiltIn } from '../../task/task.js';
import { RateLimited } from '../session.js';
import type { Channel } from './call.js';

export function isToolCall({ task }: OperationRecord): boolean {
  return !isBuiltIn(task);
}

export async function findOperation({ session, onOperation }: Channel, id: string): Promise<OperationRecord> {
  const record = await session.operations.get(session, id);
  if (!isToolCall(record)) throw unknownOperation(id);
  onOperation?.(id);
  return record;
}

/** The same, counted against `--poll-limit`. */
export function pollOperation(channel: Channel, id: string): Promise<OperationRecord> {
  try {
    channel.session.countPoll(id);
  } catch (error) {
    if (!(error instanceof RateLimited)) throw error;
    // The usual advice names headers of REST.
    const { retryAfterS, policy, throttle } = error;
    const message = `This operation is being polled too fast. Wait ${retryAfterS} s, and ask again.`;
    throw new RateLimited(message, retryAfterS * 1000, policy, throttle);
  }
  return findOperation(channel, id);
}
