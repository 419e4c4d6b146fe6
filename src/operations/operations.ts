import { isId } from '../lifecycle/ids.js';
import { unpackPolicy, withTraceparent } from '../lifecycle/policy.js';
import { RaincheckError } from '../protocol/errors.js';
import type { Json } from '../protocol/json.js';
import { quote } from '../protocol/suggest.js';
import { hasEnded, type Operation } from '../protocol/wire.js';
import { MAX_FOLLOW_UPS } from '../store/limits.js';
import type { Acceptance, Action, ActionResult, AttemptRecord, OperationRecord, Submission } from '../store/store.js';
import { endSubmitSpan, type Span, startSubmitSpan, traceparentOf } from '../telemetry/tracing.js';
import { applyAction } from './apply-action.js';
import type { Backend } from './backend.js';
import type { Callbacks } from './callbacks.js';
import type { Caller } from './caller.js';
import { OwnInput } from './catalog.js';
import type { CheckerSetup } from './checkers/job.js';
import { Checkers } from './checkers/pool.js';
import { retryAfter } from './eta.js';
import { callBack } from './follow-ups.js';
import { Inputs } from './inputs.js';
import { Reader } from './reader.js';
import { findRepeat, type RefusedSubmit } from './repeats.js';
import { checkOptions, type SubmitOptions, toSubmission } from './submission.js';
import { iso, viewOperation } from './view.js';
import { type Hold, Waiters } from './waiters.js';
import { Watchers } from './watchers.js';

export interface Result {
  id: string;
  task: string;
  /** JSON text, as it was stored. */
  result: string;
  policy: string;
}

/** A result, or the operation that has none: it is live, failed or canceled. */
export type Fetched = Result | (OperationRecord & { result?: undefined });

/** What a caller was shown of an operation. */
export interface Seen {
  status?: string;
  finishedAt?: string;
}

export type Accepted = Exclude<Acceptance, { kind: 'refused' }>;

/** What every protocol does to one operation. */
export class Operations {
  readonly waiters: Waiters;
  readonly checkers: Checkers;
  readonly #inputs: Inputs;
  readonly #reader: Reader;
  readonly #watchers: Watchers;
  readonly #spans = new WeakMap<Submission, Span>();

  constructor(
    readonly backend: Backend,
    private readonly gapTimeoutMs: number,
    readonly callbacks: Callbacks,
    maxBodyBytes: number,
    checkerSetup?: CheckerSetup,
  ) {
    this.checkers = new Checkers(checkerSetup, maxBodyBytes);
    this.#inputs = new Inputs(this.checkers, maxBodyBytes, backend.log);
    this.waiters = new Waiters(backend.store, backend.events);
    this.#reader = new Reader(backend.store, maxBodyBytes);
    this.#watchers = new Watchers(backend.store, backend.events);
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

  /** Rejects if the submit would be refused whatever its input. With `internal`, that input will be an `OwnInput`. */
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

  /** The first half of a submit, which checks it and stores nothing. */
  prepare(
    caller: Caller,
    task: string,
    input: Json,
    options: SubmitOptions,
    transaction?: unknown,
  ): Promise<Submission> {
    return this.#prepareNew(caller, task, input, options).catch((refusal: unknown) => {
      const { tenant } = caller;
      const fingerprint = (): Promise<string | undefined> => this.#inputs.fingerprint(tenant, task, input);
      return this.#findRepeat({ tenant, task, options, refusal, fingerprint }, transaction);
    });
  }

  async #prepareNew(caller: Caller, taskName: string, input: Json, options: SubmitOptions): Promise<Submission> {
    const { tenant, baseUrl } = caller;
    const task = this.backend.catalog.find(taskName, { internal: input instanceof OwnInput });
    const submission = await toSubmission(
      { tenant, task, input, options, gapTimeoutMs: this.gapTimeoutMs },
      this.#inputs.check,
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

  /** Waits for the outcome of a submit that has just been accepted. The submit stands, so this never rejects. */
  async outcomeOf(caller: Caller, { kind, operation }: Accepted, hold: Hold): Promise<Fetched> {
    if (kind === 'created') {
      const { success, over } = await this.waiters.forOperation(operation.id, hold).woken;
      if (success) return { id: operation.id, task: operation.task, ...success };
      if (over) hold.abandon();
    }
    return this.fetch(caller, operation.id, hold).catch(() => operation as Fetched);
  }

  /** With a hold, it first waits for the operation to end. */
  async get(
    caller: Caller,
    id: string,
    hold?: Hold,
    include?: { input?: boolean; result?: boolean },
  ): Promise<OperationRecord> {
    if (!isId(id)) throw unknownOperation(id);
    const read = async (): Promise<OperationRecord> => {
      const record = await this.#reader.get(id, include);
      if (!record || !(caller.admin || record.tenant === caller.tenant)) throw unknownOperation(id);
      return record;
    };
    return this.waiters.readUntil(read, (record) => hasEnded(record.status), hold, id);
  }

  /**
   * Gives the operation now, and again whenever its status, attempt, progress or place in the queue has changed. A reader that lags gets
   * only the latest. It stops after an ended one, on `signal`, and when the server closes.
   */
  async *watch(caller: Caller, id: string, signal: AbortSignal): AsyncGenerator<OperationRecord> {
    let shown = await this.get(caller, id);
    yield shown;
    while (!hasEnded(shown.status)) {
      const seen = await this.#watchers.next(id, signal);
      if (seen === 'over') return;
      if (seen === 'gone') throw unknownOperation(id);
      if (stateOf(seen) === stateOf(shown)) continue;
      shown = seen;
      yield shown;
    }
  }

  fetch(caller: Caller, id: string, hold?: Hold): Promise<Fetched> {
    return this.get(caller, id, hold, { result: true }) as Promise<Fetched>;
  }

  /** A protocol calls this once it has sent the whole of a result. */
  delivered({ id, policy }: Result): void {
    const keepForMs = unpackPolicy(policy).keepAfterFetchMs;
    if (keepForMs === undefined) return;
    this.backend.commits.fetched({ id, keepForMs }).catch((err: unknown) => {
      this.backend.log.warn({ id, err }, 'Could not apply keepAfterFetch, so the operation is kept for keepFor.');
    });
  }

  async attempts(caller: Caller, id: string): Promise<AttemptRecord[]> {
    await this.get(caller, id);
    return this.backend.store.attempts(id);
  }

  view(record: OperationRecord, caller: Caller): Operation {
    return viewOperation(record, caller, this.backend.catalog);
  }

  retryAfter(record: OperationRecord): number {
    return retryAfter(record, this.backend.catalog);
  }

  /** An operation that has already ended is answered as it is. */
  async cancel(caller: Caller, id: string): Promise<OperationRecord> {
    return (await this.#act(caller, id, () => ({ kind: 'cancel' }))).operation;
  }

  async retry(caller: Caller, id: string): Promise<OperationRecord> {
    const { applied, operation } = await this.#act(caller, id, () => ({
      kind: 'retry',
      terms: this.backend.catalog.terms,
    }));
    if (applied) return operation;
    throw new RaincheckError(
      'conflict',
      `Only a failed or canceled operation can be retried, and this one's status is ${operation.status}.`,
    );
  }

  /** It is deleted only if it is still as `seen`. The store holds it to the ending that was checked, in one step. */
  async delete(caller: Caller, id: string, seen: Seen = {}): Promise<void> {
    const { applied, operation } = await this.#act(caller, id, (record) => {
      const { status = record.status, finishedAt = iso(record.finishedAt) } = seen;
      if (status !== record.status || finishedAt !== iso(record.finishedAt)) throw changed(record);
      return { kind: 'remove', endedBy: record.finishedAt ?? 0 };
    });
    if (applied) return;
    if (seen.status || seen.finishedAt || hasEnded(operation.status)) throw changed(operation);
    throw new RaincheckError(
      'conflict',
      `The operation is ${operation.status}. Cancel it, or let it end, and then delete it.`,
    );
  }

  /** Sends away all who wait or watch, with what there is. */
  close(): void {
    this.#reader.close();
    this.waiters.close();
    this.#watchers.close();
  }

  #findRepeat(refused: Omit<RefusedSubmit, 'gapTimeoutMs'>, transaction?: unknown): Promise<Submission> {
    const { gapTimeoutMs, backend } = this;
    return findRepeat({ ...refused, gapTimeoutMs }, backend.store, (lookup) => this.#write(lookup, transaction));
  }

  #write(submission: Submission, transaction: unknown): Promise<Acceptance> {
    const { store, commits } = this.backend;
    if (transaction === undefined) return commits.accept(submission);
    if (store.acceptWithin) return store.acceptWithin(transaction, submission);
    throw new RaincheckError(
      'invalid_input',
      'A submit can join a transaction only where the store is SQLite or Postgres.',
    );
  }

  async #act(
    caller: Caller,
    id: string,
    actionOn: (record: OperationRecord) => Action,
  ): Promise<Required<ActionResult>> {
    const action = actionOn(await this.get(caller, id));
    const [result] = await applyAction(this.backend, action, [id]);
    if (!result?.operation) throw unknownOperation(id);
    return { applied: result.applied, operation: result.operation };
  }
}

function stateOf({ status, attempt, progress, outlook }: OperationRecord): string {
  return `${status} ${attempt} ${status === 'queued' && outlook?.ahead} ${progress}`;
}

function changed({ status }: OperationRecord): RaincheckError {
  return new RaincheckError(
    'conflict',
    `The operation was kept, because it has changed, and is now ${status}. Look at it again.`,
  );
}

function unknownOperation(id: string): RaincheckError {
  const fix = isId(id)
    ? 'It may have been deleted, or kept past its time.'
    : 'Use the id that the submit answered with.';
  return new RaincheckError('unknown_operation', `There is no operation ${quote(id)}. ${fix}`);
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
