/** Which deferred submits a message must not overtake. */
import type { Catalog } from '../../backend/catalog.js';
import type { Submission } from '../../operations/operations.js';
import type { SubmitMessage } from './envelope.js';

export interface Labels {
  /** Its stream or, if its task is unknown, whatever stream it turns out to have. */
  stream?: string;
  sender?: string;
  /** Its tenant's queue of its task. */
  queue: string;
  /** Its order is kept by going after any deferred submit that has one of these. */
  order: string[];
  /** Those and, where room is limited, its queue, or it would take the room that others are waiting for. */
  follows: string[];
}

/** There is no submission where this process does not know the task. */
export function labelsOf(message: SubmitMessage, submission: Submission | undefined, catalog: Catalog): Labels {
  const { caller, task, options } = message;
  const label = (kind: string, name: unknown): string => JSON.stringify([kind, caller.tenant, name]);
  const sender = options.sender === undefined ? undefined : label('sender', options.sender);
  const stream = submission ? submission.order && label('stream', submission.order.stream) : label('unknown', task);
  const queue = label('queue', task);
  const order = [stream, sender].filter((each) => each !== undefined);
  if (submission?.order) {
    // The gateway that deferred one of these could not work out its key.
    const shared = catalog.find(task).stream;
    for (const other of catalog.tasks) if (other.stream === shared) order.push(label('unknown', other.name));
  }
  return { stream, sender, queue, order, follows: submission?.maxQueued === undefined ? order : [...order, queue] };
}
