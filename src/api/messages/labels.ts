/** Labels say which deferred submits a message must not overtake: those of its stream, sender or queue. */
import type { Catalog } from '../../backend/catalog.js';
import type { Submission } from '../../operations/operations.js';
import type { SubmitMessage } from './envelope.js';

export interface Labels {
  /** The message's stream. If its task is unknown here, one label stands for all streams of that task. */
  stream?: string;
  sender?: string;
  /** The queue of this tenant and task. */
  queue: string;
  /** To stay in order, the message waits behind every deferred submit that has one of these labels. */
  order: string[];
  /** `order`, plus `queue` if the task has `maxQueued`, so it does not take room that others are waiting for. */
  waitsBehind: string[];
}

/** `submission` is undefined if this process does not know the task. */
export function labelsOf(message: SubmitMessage, submission: Submission | undefined, catalog: Catalog): Labels {
  const { caller, task, options } = message;
  const label = (kind: string, name: unknown): string => JSON.stringify([kind, caller.tenant, name]);
  const sender = options.sender === undefined ? undefined : label('sender', options.sender);
  const stream = submission ? submission.order && label('stream', submission.order.stream) : label('unknown', task);
  const queue = label('queue', task);
  const order = [stream, sender].filter((each) => each !== undefined);
  if (submission?.order) {
    // A gateway that did not know these tasks could not compute their stream keys, so wait behind all their submits.
    const shared = catalog.find(task).stream;
    for (const other of catalog.tasks) if (other.stream === shared) order.push(label('unknown', other.name));
  }
  return { stream, sender, queue, order, waitsBehind: submission?.maxQueued === undefined ? order : [...order, queue] };
}
