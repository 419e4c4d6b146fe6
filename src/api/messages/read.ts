/** Reads a message of `raincheck.submit`, in a checker process if it is large. */
import type { Delivery } from '../../broker/broker.js';
import type { Job } from '../../operations/submit/checkers/job.js';
import type { Checkers } from '../../operations/submit/checkers/pool.js';
import { LazyJson, refuseLargePart } from '../../protocol/json.js';
import { readSubmit, type SubmitMessage } from './envelope.js';

type Received = Pick<Delivery, 'body' | 'id'>;

/** Checkers take turns by tenant, but a message's tenant is unknown until it is read, so all use this name. */
const BROKER_TENANT = '';

export const READ_MESSAGE: Job<Received & { maxBytes: number }, Omit<SubmitMessage, 'input'> & { input: string }> = {
  name: 'message',
  run({ maxBytes, ...received }) {
    const message = readSubmit(received, maxBytes);
    refuseLargePart(JSON.stringify(message.options), 'options');
    return { ...message, input: message.input.text };
  },
};

export async function readMessage(
  checkers: Checkers,
  { body, id }: Received,
  maxBytes: number,
): Promise<SubmitMessage> {
  const message = await checkers.read(BROKER_TENANT, READ_MESSAGE, { body, id, maxBytes });
  return { ...message, input: new LazyJson(message.input, true) };
}
