/** Takes submits from the broker in order, and acknowledges each once it is accepted, deferred or refused. */
import { setImmediate as nextTurn } from 'node:timers/promises';
import type { Delivery, Subscription } from '../../broker/broker.js';
import type { Link } from '../../broker/link.js';
import type { Operations, Submission } from '../../operations/operations.js';
import type { DeferredSubmit } from '../../operations/submit/deferred-submits.js';
import { formatDuration } from '../../protocol/duration.js';
import { isTaskName } from '../../task/check-options.js';
import { accept, hasCode, prepare, retryWhileUnavailable } from './accept.js';
import type { SubmitMessage } from './envelope.js';
import { type Labels, labelsOf } from './labels.js';
import { readMessage } from './read.js';
import type { Refusals } from './refusals.js';

const WINDOW = 256;

export interface SubmitSettings {
  maxBody: number;
  /** How long a submit may wait for its task to be deployed or for room in its queue, in milliseconds. */
  brokerWait: number;
  publishOutcomes: boolean;
}

interface Prepared {
  delivery: Delivery;
  message: SubmitMessage;
  labels: Labels;
  /** Unset if this process does not know the task. */
  submission?: Submission;
  /** Why the message must be deferred, if that is already known. */
  deferReason?: string;
}

export class BrokerSubmits {
  readonly #waiting: Delivery[] = [];
  readonly #closing = new AbortController();
  #subscription: Subscription | undefined;
  #storing: Promise<void> | undefined;

  constructor(
    private readonly link: Link,
    private readonly operations: Operations,
    private readonly refusals: Refusals,
    private readonly settings: SubmitSettings,
  ) {}

  async start(): Promise<void> {
    this.#subscription = await this.link.subscribe({
      source: { kind: 'submit' },
      window: WINDOW,
      receive: (delivery) => {
        this.#waiting.push(delivery);
        this.#storing ??= this.#storeAll();
      },
    });
  }

  async close(): Promise<void> {
    this.#closing.abort();
    this.#subscription?.setWindow(0);
    await this.#storing;
  }

  /** Validates a whole batch before storing any of it, because validations finish out of order. */
  async #storeAll(): Promise<void> {
    await nextTurn();
    while (this.#waiting.length > 0 && !this.#closing.signal.aborted) {
      const prepared = await Promise.all(
        this.#waiting
          .splice(0)
          .map((delivery) => this.#prepare(delivery).catch((cause: unknown) => this.#refuse(delivery, cause))),
      );
      const batch = prepared.filter((each) => each !== undefined);
      await this.#storeBatch(batch).catch((cause: unknown) =>
        Promise.all(batch.map(({ delivery }) => this.#refuse(delivery, cause))),
      );
    }
    this.#storing = undefined;
  }

  async #prepare(delivery: Delivery): Promise<Prepared> {
    const { catalog } = this.operations;
    const message = await readMessage(this.operations.checkers, delivery, this.settings.maxBody);
    try {
      const submission = await retryWhileUnavailable(this.#closing.signal, () =>
        prepare(this.operations, message, delivery),
      );
      return { delivery, message, submission, labels: labelsOf(message, submission, catalog) };
    } catch (error) {
      if (!hasCode(error, 'unknown_task') || !isTaskName(message.task)) throw error;
      return { delivery, message, deferReason: error.message, labels: labelsOf(message, undefined, catalog) };
    }
  }

  /**
   * A batch may take several writes, and a message could overtake one that failed or was deferred. So a stream's
   * messages are stored one at a time. The store orders a sender's messages by number, unless one is deferred.
   */
  async #storeBatch(batch: Prepared[]): Promise<void> {
    const { deferred } = this.operations;
    const awaitedLabels = batch.flatMap(({ labels }) => labels.waitsBehind);
    if (awaitedLabels.length > 0)
      await retryWhileUnavailable(this.#closing.signal, () => deferred.refresh(awaitedLabels));
    const mayDefer =
      deferred.withLabels(awaitedLabels).length > 0 ||
      batch.some(({ submission }) => !submission || submission.maxQueued !== undefined);
    const latest = new Map<string, Promise<void>>();
    await Promise.all(
      batch.map((prepared) => {
        const { waitsBehind, stream, sender } = prepared.labels;
        const earlier = waitsBehind.flatMap((label) => latest.get(label) ?? []);
        const stored = Promise.all(earlier)
          .then(() => this.#store(prepared))
          .catch((cause: unknown) => this.#refuse(prepared.delivery, cause));
        if (stream) latest.set(stream, stored);
        if (sender && mayDefer) latest.set(sender, stored);
        return stored;
      }),
    );
  }

  async #store(prepared: Prepared): Promise<void> {
    const { delivery, message, submission, labels } = prepared;
    if (!submission || this.operations.deferred.withLabels(labels.waitsBehind).length > 0) return this.#defer(prepared);
    try {
      await accept(this.operations, submission, message.keyedByBroker, this.#closing.signal);
      delivery.ack();
    } catch (error) {
      if (!hasCode(error, 'queue_full')) throw error;
      await this.#defer({ ...prepared, deferReason: `Task "${message.task}" has no room.` });
    }
  }

  async #defer({ delivery, message, labels, submission, deferReason }: Prepared): Promise<void> {
    const { callbacks, deferred, log } = this.operations;
    const { caller, task, options } = message;
    const isBehind = deferred.withLabels(labels.order).length > 0;
    const queue = isBehind ? undefined : labels.queue;
    const ownLabels = [labels.stream, labels.sender, queue].filter((each) => each !== undefined);
    const submit: DeferredSubmit = {
      tenant: caller.tenant,
      task,
      body: Buffer.from(delivery.body).toString(),
      id: delivery.id,
      replyTo: delivery.replyTo,
      redelivered: delivery.redelivered,
      callback: options.callback === undefined ? undefined : await callbacks.check(options.callback),
      publishesOutcome: this.settings.publishOutcomes,
      waitMs: this.settings.brokerWait,
      labels: ownLabels,
      after: deferred.withLabels(labels.waitsBehind),
    };
    const deferral = deferred.toSubmission(submit, { isTaskKnown: submission !== undefined, isBehind });
    await retryWhileUnavailable(this.#closing.signal, () => deferred.store(deferral, ownLabels));
    delivery.ack();
    if (deferReason && submit.after.length === 0)
      log.warn({ task }, `A submit from the broker waits up to ${formatDuration(submit.waitMs)}. ${deferReason}`);
  }

  /** A message that is still unacknowledged at shutdown is delivered again. */
  async #refuse(delivery: Delivery, cause: unknown): Promise<undefined> {
    const { signal } = this.#closing;
    try {
      signal.throwIfAborted();
      await this.refusals.store(delivery, this.refusals.toPublicError(cause), signal);
      delivery.ack();
    } catch (err) {
      if (!signal.aborted)
        this.operations.log.error({ err }, 'Could not store a refusal. The broker keeps the message.');
    }
  }
}
