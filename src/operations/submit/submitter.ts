import type { Backend } from '../../backend/backend.js';
import type { ServedTask } from '../../backend/catalog.js';
import { limitsFor } from '../../backend/limits.js';
import { derivedId, digest } from '../../lifecycle/ids.js';
import { withTraceparent } from '../../lifecycle/policy.js';
import { invalid, RaincheckError } from '../../protocol/errors.js';
import type { Json } from '../../protocol/json.js';
import { type Acceptance, MAX_FOLLOW_UPS, type Submission } from '../../store/store.js';
import { atOf, delayUntil } from '../../task/start-options.js';
import { endSubmitSpan, type Span, startSubmitSpan, traceparentOf } from '../../telemetry/tracing.js';
import type { Caller } from '../caller.js';
import { grantToToken, optionsAllowedTo } from '../tokens.js';
import type { Callbacks } from './callbacks.js';
import type { Checkers } from './checkers/pool.js';
import { callBack } from './follow-ups.js';
import { Inputs } from './inputs.js';
import { findRepeat, type RefusedSubmit } from './repeats.js';
import { BuiltInInput, checkOptions, type SubmitOptions, toSubmission } from './submission.js';

export type Accepted = Exclude<Acceptance, { kind: 'refused' }>;

/** The digest of each upload's content, by its name. */
export type UploadDigests = Record<string, string>;

/** A submit has two halves: `prepare` checks the request, and `accept` stores it. */
export class Submitter {
  readonly inputs: Inputs;
  /** A broker's submit may wait between `prepare` and `accept`, and must start at its time all the same. */
  readonly #startTimes = new WeakMap<Submission, number>();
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
    return this.accept(await this.prepare(caller, taskName, input, options, { transaction }), transaction);
  }

  /** For a submit whose body was refused before all of it was read. It rejects with `refusal`, unless the submit may be a repeat. */
  async refuseUnread(caller: Caller, task: string, given: SubmitOptions, refusal: unknown): Promise<Accepted> {
    const options = optionsAllowedTo(caller, task, given);
    return this.accept(await this.#findRepeat(caller, { task, options, refusal }));
  }

  /** Rejects if the submit would be refused whatever its input. With `builtIn`, that input will be a `BuiltInInput`. */
  async checkUnread(caller: Caller, task: string, given: SubmitOptions, builtIn = false): Promise<void> {
    const options = optionsAllowedTo(caller, task, given);
    try {
      await this.checkOptions(this.backend.catalog.findFor(caller, task, builtIn), options);
    } catch (refusal) {
      await this.#findRepeat(caller, { task, options, refusal }).catch((error: RaincheckError) => {
        // Its key or number is in use, so only the input can tell whether it is a repeat.
        if (error.code !== 'already_processed') throw error;
      });
    }
  }

  async checkOptions(task: ServedTask, options: SubmitOptions): Promise<ReturnType<typeof checkOptions>> {
    const checked = checkOptions({ task, options, gapTimeoutMs: this.gapTimeoutMs, now: this.backend.clock.now() });
    if (options.callback !== undefined) await this.callbacks.check(options.callback);
    return checked;
  }

  prepare(
    caller: Caller,
    task: string,
    input: Json,
    given: SubmitOptions,
    { transaction, uploads }: { transaction?: unknown; uploads?: UploadDigests } = {},
  ): Promise<Submission> {
    const options = optionsAllowedTo(caller, task, given);
    return this.#prepareNew(caller, task, input, options, uploads).catch((refusal: unknown) => {
      const fingerprint = async (): Promise<string | undefined> =>
        fingerprintWith(uploads, await this.inputs.fingerprint(caller.tenant, task, input));
      return this.#findRepeat(caller, { task, options, refusal, fingerprint }, transaction);
    });
  }

  async #prepareNew(
    caller: Caller,
    taskName: string,
    input: Json,
    options: SubmitOptions,
    uploads: UploadDigests | undefined,
  ): Promise<Submission> {
    const { backend, gapTimeoutMs } = this;
    const { tenant, token } = caller;
    const task = backend.catalog.findFor(caller, taskName, input instanceof BuiltInInput);
    const limits = task.tenantLimits ?? (await limitsFor(backend, task, tenant));
    const now = backend.clock.now();
    let limitKey: string | undefined;
    const check: Inputs['check'] = async (...request) => {
      const checked = await this.inputs.check(...request);
      limitKey = checked.limitKey;
      return checked;
    };
    const submission = await toSubmission(
      { tenant, task, input, options, gapTimeoutMs, now, limits, uploads: uploads && Object.keys(uploads) },
      task.options.perKey ? check : this.inputs.check,
    );
    submission.input = backend.oldWorkers.readable(submission.input);
    if (uploads) {
      submission.fingerprint = fingerprintWith(uploads, submission.fingerprint);
      if (task.options.identity) submission.id = derivedId(tenant, task.name, { of: submission.id, uploads });
    }
    if (caller.waitsForOutcome) submission.needsNoOutlook = true;
    if (options.at !== undefined) this.#startTimes.set(submission, atOf(options) as number);
    if (!task.tenantLimits) backend.limitFollower.submitted(task, submission, limitKey);
    if (token) await grantToToken(backend, token, submission.id);
    if (options.callback !== undefined) await this.addCallback(caller, submission, options.callback);
    this.trace(caller, submission, options);
    return submission;
  }

  async addCallback({ baseUrl }: Caller, submission: Submission, callback: string): Promise<void> {
    const webhook = callBack(submission, { url: await this.callbacks.check(callback), baseUrl });
    submission.followUps = [...(submission.followUps ?? []), webhook];
  }

  /** Starts the submit's span, which `accept` ends. */
  trace(caller: Caller, submission: Submission, options: SubmitOptions): void {
    const span = startSubmitSpan(submission.task, options.traceparent ?? caller.traceparent);
    if (!span) return;
    const { terms } = submission;
    submission.terms = { ...terms, policy: withTraceparent(terms.policy, traceparentOf(span)) };
    this.#spans.set(submission, span);
  }

  accept(submission: Submission, transaction?: unknown): Promise<Accepted> {
    const accepting = this.#accept(submission, transaction);
    const span = this.#spans.get(submission);
    if (span) endSubmitSpan(span, accepting);
    this.#spans.delete(submission);
    return accepting;
  }

  async #accept(submission: Submission, transaction?: unknown): Promise<Accepted> {
    if (submission.delayMs && this.#startTimes.has(submission))
      submission.delayMs = delayUntil(this.#startTimes.get(submission), this.backend.clock.now());
    const acceptance = await this.#write(submission, transaction);
    if (acceptance.kind === 'refused') throw refusal(acceptance, submission);
    if (submission.delayMs) this.backend.events.emit('due', submission.delayMs);
    return acceptance;
  }

  /** Wakes this process's built-in workers, after an operation of a built-in task has been accepted. */
  announceBuiltIn(): void {
    this.backend.events.emit('followUp');
  }

  async #findRepeat(
    caller: Caller,
    refused: Omit<RefusedSubmit, 'tenant' | 'admin' | 'gapTimeoutMs'>,
    transaction?: unknown,
  ): Promise<Submission> {
    const { gapTimeoutMs, backend } = this;
    if (backend.catalog.hides(caller, refused.task)) throw refused.refusal;
    return findRepeat(
      { ...refused, tenant: caller.tenant, admin: caller.admin, gapTimeoutMs },
      backend.store,
      (lookup) => this.#write(lookup, transaction),
    );
  }

  #write(submission: Submission, transaction: unknown): Promise<Acceptance> {
    const { store, commits } = this.backend;
    if (transaction === undefined) return commits.accept(submission);
    if (store.acceptWithin) return store.acceptWithin(transaction, submission);
    throw invalid('A submit can join a transaction only where the store is SQLite or Postgres.');
  }
}

function fingerprintWith(uploads: UploadDigests | undefined, ofInput: string | undefined): string | undefined {
  return uploads && ofInput ? digest([ofInput, uploads]).slice(0, 32) : ofInput;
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
