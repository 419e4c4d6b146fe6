/** Refusals are stored, and sent by a task, so a dead-letter queue that rejects one blocks no other message. */
import type { Delivery, Message } from '../../broker/broker.js';
import type { Link } from '../../broker/link.js';
import { randomId } from '../../lifecycle/ids.js';
import type { Operations } from '../../operations/operations.js';
import { INTERNAL_TENANT, TO_BROKER } from '../../operations/submit/follow-ups.js';
import { messageOf, RaincheckError } from '../../protocol/errors.js';
import type { OperationError } from '../../protocol/wire.js';
import { builtInTask, type Task } from '../../task/task.js';
import { TaskError } from '../../task/task-error.js';
import { accept } from './accept.js';
import { describeRefused } from './envelope.js';

const REFUSAL_TASK = 'raincheck.refusal';

export class Refusals {
  constructor(
    private readonly link: Link,
    private readonly operations: Operations,
  ) {}

  /** The built-in task that publishes one stored refusal. */
  get task(): Task {
    return builtInTask(REFUSAL_TASK, (message: Message) =>
      this.link.publish([message]).catch((error: unknown) => {
        const cause = `The broker did not take a refusal for the ${message.to.kind} queue (${messageOf(error)}).`;
        throw new TaskError('broker_refused', `${cause} Check its permissions and length limit.`, { retry: true });
      }),
    );
  }

  /** The error to show a sender. An unexpected error is logged, and replaced by a generic one. */
  toPublicError(cause: unknown): OperationError {
    if (cause instanceof RaincheckError) return { code: cause.code, message: cause.message };
    this.operations.log.error({ err: cause }, 'A submit from the broker failed.');
    return { code: 'internal', message: 'The server failed, and its log says why.' };
  }

  /** Stores one message for the dead-letter queue, and one for the reply address if there is one. */
  async store(
    { body, replyTo }: Pick<Delivery, 'body' | 'replyTo'>,
    { code, message }: OperationError,
    signal: AbortSignal,
  ): Promise<void> {
    this.operations.log.warn({ code }, `Refused a submit from the broker. ${message}`);
    const error = { code, message };
    const messages: Message[] = [
      { to: { kind: 'dead' }, body: describeRefused(body, error, this.link.kind.maxBytes as number) },
    ];
    if (replyTo)
      messages.push({ to: { kind: 'reply', address: replyTo }, body: JSON.stringify({ status: 'refused', error }) });
    const fields = { tenant: INTERNAL_TENANT, task: REFUSAL_TASK, terms: TO_BROKER, priority: 0 };
    await Promise.all(
      messages.map((each) =>
        accept(this.operations, { ...fields, id: randomId(), input: JSON.stringify(each) }, false, signal),
      ),
    );
    this.operations.submitter.announceBuiltIn();
  }
}
