import type { Backend } from '../../backend/backend.js';
import { withTraceparent } from '../../lifecycle/policy.js';
import { invalid, RaincheckError } from '../../protocol/errors.js';
import type { Json } from '../../protocol/json.js';
import { type Acceptance, MAX_FOLLOW_UPS, type Submission } from '../../store/store.js';
import { endSubmitSpan, type Span, startSubmitSpan, traceparentOf } from '../../telemetry/tracing.js';
import type { Caller } from '../caller.js';
import type { Callbacks } from './callbacks.js';
import type { Checkers } from './checkers/pool.js';
import { callBack } from './follow-ups.js';
import { Inputs } from './inputs.js';
import { findRepeat, type RefusedSubmit } from './repeats.js';
import { checkOptions, InternalInput, type SubmitOptions, toSubmission } from './submission.js';

export type Accepted = Exclude<Acceptance, { kind: 'refused' }>;

/** A submit has two halves: `prepare` checks the request, and `accept` stores it. */
export class Submitter {
  readonly inputs: Inputs;
  readonly #spans = new WeakMap<Submission, Span>();

  constructor(
    private readonly backend: Backend,
    private readonly gapTimeoutMs: number,
    private readonly callbacks: Callbacks,
    checkers: Checkers,
    maxBodyBytes: number,
  ) {
    this.inputs = new Inputs(checkers, maxBodyBytes, backend.log);
  }

  /** Resolves once the operation is durably stored or, with the caller's own `transaction`, will be if that commits. */
  async submit(
    caller: Caller,
    taskName: string,
    input: Json,
    options: SubmitOptions,
    transaction?: unknown,
  ): Promise<Accepted> {
    return this.accept(await this.prepare(caller, taskName, input, options, transaction), transaction);
  }

  /** For a submit whose body was refused unread. It rejects with `refusal`, unless the submit may be a repeat. */
  async refuseUnread({ tenant }: Caller, task: string, options: SubmitOptions, refusal: unknown): Promise<Accepted> {
    return this.accept(await this.#findRepeat({ tenant, task, options, refusal }));
  }

  /** Rejects if the submit would be refused whatever its input. With `internal`, that input will be an `InternalInput`. */
  async checkUnread({ tenant }: Caller, task: string, options: SubmitOptions, internal: boolean): Promise<void> {
    try {
      checkOptions({ task: this.backend.catalog.find(task, { internal }), options, gapTimeoutMs: this.gapTimeoutMs });
      if (options.callback !== undefined) await this.callbacks.check(options.callback);
    } catch (refusal) {
      await this.#findRepeat({ tenant, task, options, refusal }).catch((error: RaincheckError) => {
        // Its key or number is in use, so only the input can tell whether it is a repeat.
        if (error.code !== 'already_processed') throw error;
      });
    }
  }

  prepare(
    caller: Caller,
    task: string,
    input: Json,
    options: SubmitOptions,
    transaction?: unknown,
  ): Promise<Submission> {
    return this.#prepareNew(caller, task, input, options).catch((refusal: unknown) => {
      const { tenant } = caller;
      const fingerprint = (): Promise<string | undefined> => this.inputs.fingerprint(tenant, task, input);
      return this.#findRepeat({ tenant, task, options, refusal, fingerprint }, transaction);
    });
  }

  async #prepareNew(caller: Caller, taskName: string, input: Json, options: SubmitOptions): Promise<Submission> {
    const { tenant, baseUrl } = caller;
    const task = this.backend.catalog.find(taskName, { internal: input instanceof InternalInput });
    const submission = await toSubmission(
      { tenant, task, input, options, gapTimeoutMs: this.gapTimeoutMs },
      this.inputs.check,
    );
    if (options.callback !== undefined) {
      const webhook = callBack(submission, { url: await this.callbacks.check(options.callback), baseUrl });
      submission.followUps = [...(submission.followUps ?? []), webhook];
    }
    const span = startSubmitSpan(task.name, options.traceparent ?? caller.traceparent);
    if (span) {
      submission.terms = { ...task.terms, policy: withTraceparent(task.terms.policy, traceparentOf(span)) };
      this.#spans.set(submission, span);
    }
    return submission;
  }

  accept(submission: Submission, transaction?: unknown): Promise<Accepted> {
    const accepting = this.#accept(submission, transaction);
    const span = this.#spans.get(submission);
    if (span) endSubmitSpan(span, accepting);
    this.#spans.delete(submission);
    return accepting;
  }

  async #accept(submission: Submission, transaction?: unknown): Promise<Accepted> {
    const acceptance = await this.#write(submission, transaction);
    if (acceptance.kind === 'refused') throw refusal(acceptance, submission);
    if (submission.delayMs) this.backend.events.emit('due', submission.delayMs);
    return acceptance;
  }

  /** Wakes this process's internal workers, after an operation of an internal task has been accepted. */
  announceInternal(): void {
    this.backend.events.emit('followUp');
  }

  #findRepeat(refused: Omit<RefusedSubmit, 'gapTimeoutMs'>, transaction?: unknown): Promise<Submission> {
    const { gapTimeoutMs, backend } = this;
    return findRepeat({ ...refused, gapTimeoutMs }, backend.store, (lookup) => this.#write(lookup, transaction));
  }

  #write(submission: Submission, transaction: unknown): Promise<Acceptance> {
    const { store, commits } = this.backend;
    if (transaction === undefined) return commits.accept(submission);
    if (store.acceptWithin) return store.acceptWithin(transaction, submission);
    throw invalid('A submit can join a transaction only where the store is SQLite or Postgres.');
  }
}

function refusal(
  { reason, by }: Extract<Acceptance, { kind: 'refused' }>,
  { task, maxQueued, sender }: Submission,
): RaincheckError {
  if (by === 'followUps') {
    const cause = `The operation that this request shares already has ${MAX_FOLLOW_UPS} callers to tell.`;
    return new RaincheckError('queue_full', `${cause} Submit again with no callback or reply address, and poll.`);
  }
  const [what, fresh] =
    by === 'key'
      ? ['This idempotency key', 'a new key']
      : [`Number ${sender?.number} of this sender`, 'the next number'];
  const messages = {
    unavailable:
      'The store is out of memory, so nothing was stored. Submit again later, or give it more memory or a shorter keepFor.',
    queue_full: `Task "${task}" is at its limit of ${maxQueued} queued operations. Submit again once some have started.`,
    idempotency_mismatch: `${what} was used for a different request. Repeat that request unchanged, or use ${fresh}.`,
    already_processed: `${what} has been used${by === 'key' ? '' : ' or passed over'}, and has no operation any more. For new work, use ${fresh}.`,
  };
  return new RaincheckError(reason, messages[reason]);
}
