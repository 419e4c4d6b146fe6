import type { Backend } from '../backend/backend.js';
import type { Catalog } from '../backend/catalog.js';
import type { FileAddress } from '../files/layout.js';
import { isId } from '../lifecycle/ids.js';
import { unpackPolicy } from '../lifecycle/policy.js';
import { invalid, RaincheckError } from '../protocol/errors.js';
import type { Json } from '../protocol/json.js';
import { shown } from '../protocol/keys.js';
import { kindOf } from '../protocol/plain.js';
import type { OutlineQuery, StepOutline } from '../protocol/step-outline.js';
import { quote, refuseUnknownNames } from '../protocol/suggest.js';
import { type FileLink, hasEnded, iso, type Operation, type StepList } from '../protocol/wire.js';
import type { Action, ActionResult, AttemptRecord, OperationRecord, Page, Submission } from '../store/store.js';
import type { Log } from '../telemetry/log.js';
import { applyAction } from './apply-action.js';
import type { Caller } from './caller.js';
import { clearDeadLetters } from './dead-letters.js';
import { retryAfter } from './read/eta.js';
import { type FoundFile, findFile, uploadLinksOf } from './read/files.js';
import { Histories } from './read/histories.js';
import { type ListFilter, listOperations } from './read/listing.js';
import { Logs, type LogsRead } from './read/logs.js';
import { type Followed, type OutputRead, Outputs } from './read/output.js';
import { Reader } from './read/reader.js';
import { outlineSteps } from './read/step-outline.js';
import { readSteps, type StepQuery } from './read/steps.js';
import { type Outcomes, readOutcomes, type StreamRead, streamWaiters } from './read/streams.js';
import { viewOperation } from './read/view.js';
import { type Deadline, operationWaiters, type Waiters } from './read/waiters.js';
import { Watchers } from './read/watchers.js';
import { Schedules } from './schedules.js';
import { Signals } from './signals.js';
import { Batches } from './submit/batches.js';
import type { Callbacks } from './submit/callbacks.js';
import type { CheckerSetup } from './submit/checkers/job.js';
import { Checkers } from './submit/checkers/pool.js';
import { DeferredSubmits } from './submit/deferred-submits.js';
import { type Accepted, Submitter } from './submit/submitter.js';
import { Uploads } from './submit/uploads.js';
import { refuseToken, Tokens } from './tokens.js';
import { UnusedAnswers } from './unused-answers.js';

export type { Accepted, OperationRecord, Submission };

export interface Result {
  id: string;
  task: string;
  /** JSON text, as it was stored. */
  result: string;
  policy: string;
}

/** A result, or the operation that has none: it is live, failed or canceled. */
export type Fetched = Result | (OperationRecord & { result?: undefined });

const READ_STEPS = "read an operation's steps";

/** The state in which a caller last saw an operation. */
interface Seen {
  status?: string;
  finishedAt?: string;
}

export interface OperationsSettings {
  gapTimeout: number;
  maxBody: number;
  maxFile: number;
  maxSchedules: number;
}

/** Everything that a protocol can do. The store is private to this class, so no protocol can bypass its rules. */
export class Operations {
  readonly submitter: Submitter;
  readonly uploads: Uploads;
  readonly batches: Batches;
  readonly schedules: Schedules;
  readonly tokens: Tokens;
  readonly unusedAnswers: UnusedAnswers;
  readonly deferred: DeferredSubmits;
  readonly checkers: Checkers;
  readonly catalog: Catalog;
  readonly log: Log;
  readonly #histories: Histories;
  readonly #signals: Signals;
  readonly #reader: Reader;
  readonly #waiters: Waiters;
  readonly #streamWaiters: Waiters;
  readonly #watchers: Watchers;
  readonly #outputs: Outputs;
  readonly #logs: Logs;

  constructor(
    private readonly backend: Backend,
    { gapTimeout, maxBody: maxBodyBytes, maxFile: maxFileBytes, maxSchedules }: OperationsSettings,
    readonly callbacks: Callbacks,
    checkerSetup?: CheckerSetup,
  ) {
    this.catalog = backend.catalog;
    this.log = backend.log;
    this.checkers = new Checkers(checkerSetup, maxBodyBytes);
    this.submitter = new Submitter(backend, gapTimeout, callbacks, this.checkers, maxBodyBytes);
    this.uploads = new Uploads(backend, this.submitter, { maxBodyBytes, maxFileBytes });
    this.batches = new Batches(backend, this.submitter, maxFileBytes);
    this.schedules = new Schedules(backend, this.submitter, maxSchedules);
    this.tokens = new Tokens(backend, (caller, id) => this.get(caller, id));
    this.unusedAnswers = new UnusedAnswers(backend);
    this.#histories = new Histories(backend.store);
    this.#signals = new Signals(backend, this.submitter.inputs, this.#histories);
    this.#reader = new Reader(backend.store, maxBodyBytes);
    this.#waiters = operationWaiters(backend.store, backend.events);
    this.#streamWaiters = streamWaiters(backend);
    this.#watchers = new Watchers(backend.store, backend.events);
    this.#outputs = new Outputs(backend.store, backend.events, this.#waiters);
    this.#logs = new Logs(backend.store, this.#waiters);
    this.deferred = new DeferredSubmits(backend, this.submitter, this.#reader);
  }

  /** Waits for the outcome of a submit that was just accepted. It never rejects, since the submit is already stored. */
  async outcomeOf(caller: Caller, { kind, operation }: Accepted, deadline: Deadline): Promise<Fetched> {
    if (kind === 'created') {
      const { success, over } = await this.#waiters.add(operation.id, deadline).woken;
      if (success) return { id: operation.id, task: operation.task, ...success };
      if (over) deadline.abandon();
    }
    return this.fetch(caller, operation.id, deadline).catch(() => operation as Fetched);
  }

  /** With a deadline, it first waits for the operation to end. */
  async get(
    caller: Caller,
    id: string,
    deadline?: Deadline,
    include?: { input?: boolean; result?: boolean },
  ): Promise<OperationRecord> {
    if (!isId(id)) throw unknownOperation(id);
    if (caller.token) await this.tokens.requireMayRead(caller.token, id);
    // Its tenant's server may have put more in the input than the browser should know.
    if (include?.input) refuseToken(caller);
    const read = async (): Promise<OperationRecord> => {
      const record = await this.#reader.get(id, include);
      if (!record || !this.#maySee(caller, record)) throw unknownOperation(id);
      return record;
    };
    return this.#waiters.readUntil(read, (record) => hasEnded(record.status), deadline, id);
  }

  /**
   * Yields the operation now, and again whenever its status, attempt, progress, wait or place in the queue changes. A slow
   * reader gets only the latest state. It stops when the operation ends, `signal` aborts, the caller's token expires, or the server closes.
   */
  async *watch(caller: Caller, id: string, signal: AbortSignal): AsyncGenerator<OperationRecord> {
    let last = await this.get(caller, id);
    yield last;
    const until = this.tokens.untilExpiry(caller, signal);
    while (!hasEnded(last.status)) {
      const seen = await this.#watchers.next(id, until);
      if (seen === 'over') return;
      if (seen === 'gone') throw unknownOperation(id);
      if (stateOf(seen) === stateOf(last)) continue;
      last = seen;
      yield last;
    }
  }

  /** As `watch`, with the output after position `after` as it comes. The operation's last state follows all of it. */
  follow(caller: Caller, id: string, after: number, signal: AbortSignal): AsyncGenerator<Followed> {
    return this.#outputs.follow(id, this.watch(caller, id, signal), after);
  }

  /** A page of output. With a deadline, it first waits until there is some, or the operation has ended. */
  output(caller: Caller, id: string, after = 0, deadline?: Deadline): Promise<OutputRead> {
    return this.#outputs.read(id, () => this.get(caller, id), after, deadline);
  }

  /** The stored log lines. With a deadline, it first waits until there is one, or the operation has ended. */
  async logs(caller: Caller, id: string, after = 0, deadline?: Deadline): Promise<LogsRead> {
    if (!caller.admin || caller.token)
      throw new RaincheckError('forbidden', "Only an admin may read an operation's logs.");
    return this.#logs.read(id, () => this.get(caller, id), after, deadline);
  }

  fetch(caller: Caller, id: string, deadline?: Deadline): Promise<Fetched> {
    return this.get(caller, id, deadline, { result: true }) as Promise<Fetched>;
  }

  /** A protocol calls this once it has sent the whole of a result. */
  delivered({ id, policy }: Result): void {
    const keepForMs = unpackPolicy(policy).keepAfterFetchMs;
    if (keepForMs === undefined) return;
    this.backend.commits.fetched({ id, keepForMs }).catch((err: unknown) => {
      this.log.warn({ id, err }, 'Could not apply keepAfterFetch, so the operation is kept for keepFor.');
    });
  }

  async attempts(caller: Caller, id: string): Promise<AttemptRecord[]> {
    await this.get(caller, id);
    return this.backend.store.attempts(id);
  }

  async steps(caller: Caller, id: string, query: StepQuery = {}): Promise<StepList> {
    return readSteps(this.#histories, await this.#getAsAdmin(caller, id, READ_STEPS), query);
  }

  async stepOutline(caller: Caller, id: string, query: OutlineQuery): Promise<StepOutline> {
    return outlineSteps(this.#histories, await this.#getAsAdmin(caller, id, READ_STEPS), query);
  }

  /** Links to the files that came with the input, by the names of their parts. */
  async uploadLinks(caller: Caller, id: string): Promise<Record<string, FileLink>> {
    return uploadLinksOf(this.backend.store, await this.#getAsAdmin(caller, id, "list an operation's uploads"));
  }

  /** Resolves, once the signal is durably stored, to the operation as it then is. */
  async signal(caller: Caller, id: string, name: string, value: Json): Promise<OperationRecord> {
    if (!isId(id)) throw unknownOperation(id);
    const finding = this.get(caller, id);
    await this.#signals.send(caller, id, finding, name, value);
    // The signal stands, even if the operation has since ended and been removed.
    return this.get(caller, id).catch(() => finding);
  }

  /** The declared signals that the handler has asked for, and that can still be sent. `record` is from `get` or `list`. */
  openSignals(record: OperationRecord): Promise<string[]> {
    return this.#signals.open(record);
  }

  list(caller: Caller, filter: ListFilter): Promise<Page> {
    return listOperations(this.backend, caller, filter);
  }

  outcomes(caller: Caller, read: StreamRead, deadline?: Deadline): Promise<Outcomes> {
    return readOutcomes(this.backend, this.#streamWaiters, caller, read, deadline);
  }

  file(address: FileAddress | undefined): Promise<FoundFile> {
    return findFile(this.backend, address);
  }

  view(record: OperationRecord, caller: Caller): Operation {
    return viewOperation(record, caller, this.catalog);
  }

  retryAfter(record: OperationRecord): number {
    return retryAfter(record, this.catalog);
  }

  /** An operation that has already ended is returned unchanged. With the `status` "queued", any other is a conflict, as is another `attempt`. */
  async cancel(
    caller: Caller,
    id: string,
    { status, attempt }: { status?: string; attempt?: number } = {},
  ): Promise<OperationRecord> {
    if (status !== undefined && status !== 'queued')
      throw invalid(
        `A cancel's "status" can only be "queued", not ${quote(status)}. Leave it out to cancel either way.`,
      );
    const action: Action = status ? { kind: 'cancel', onlyQueued: true } : { kind: 'cancel' };
    const actionOn = (record: OperationRecord): Action => {
      const { task } = record;
      if (attempt !== undefined && attempt !== record.attempt) throw changed(record);
      if (caller.token?.task === undefined || !this.catalog.find(task).options.identity) return action;
      const cause = `Others may share this operation, because task "${task}" has an identity, so a task's token may not cancel it.`;
      throw new RaincheckError('forbidden', `${cause} Stop watching it, or cancel it with a key.`);
    };
    const { applied, operation } = await this.#act(caller, id, actionOn);
    // A repeat of this request finds it canceled.
    if (status && !applied && operation.status !== 'canceled') throw changed(operation);
    return operation;
  }

  /** `options` is as the caller sent it. With `fresh`, the operation forgets its steps and signals. `seen` is as for `delete`. */
  async retry(caller: Caller, id: string, options: unknown = {}, seen: Seen = {}): Promise<OperationRecord> {
    const action = { kind: 'retry', terms: this.catalog.terms, fresh: isFresh(options) } satisfies Action;
    if (action.fresh) await this.#signals.requireMayForget(caller, await this.get(caller, id));
    const isConditional = seen.status !== undefined || seen.finishedAt !== undefined;
    const { applied, operation } = await this.#act(caller, id, (record) =>
      isConditional ? { ...action, endedBy: endingAsSeen(record, seen) } : action,
    );
    if (applied) return operation;
    if (isConditional && operation.status !== 'succeeded' && hasEnded(operation.status)) throw changed(operation);
    throw new RaincheckError(
      'conflict',
      `Only a failed or canceled operation can be retried, and this one's status is ${operation.status}.`,
    );
  }

  /** Deletes the operation only if it still matches `seen`. The store checks the finish time atomically. */
  async delete(caller: Caller, id: string, seen: Seen = {}): Promise<void> {
    let endedAt: number | undefined;
    const { applied, operation } = await this.#act(caller, id, (record) => {
      endedAt = record.finishedAt;
      return { kind: 'remove', endedBy: endingAsSeen(record, seen) };
    });
    if (applied) return;
    if (operation.status === 'succeeded' && operation.finishedAt === endedAt) {
      const fix = `Delete its parent${operation.parent ? `, ${operation.parent},` : ''} first.`;
      throw new RaincheckError('conflict', `The operation was kept, because a parent may link to its files. ${fix}`);
    }
    if (seen.status || seen.finishedAt || hasEnded(operation.status)) throw changed(operation);
    throw new RaincheckError(
      'conflict',
      `The operation is ${operation.status}. Cancel it, or let it end, and then delete it.`,
    );
  }

  clearDeadLetters(caller: Caller, how: 'retry' | 'purge', selector: unknown): Promise<number> {
    return clearDeadLetters(this.backend, caller, how, selector);
  }

  /** Ends every wait and watch, so that callers get the operation's current state. */
  close(): void {
    this.#reader.close();
    this.#waiters.close();
    this.#streamWaiters.close();
    this.#watchers.close();
    this.#outputs.close();
    this.#logs.close();
    this.#histories.close();
  }

  async #getAsAdmin(caller: Caller, id: string, action: string): Promise<OperationRecord> {
    if (!caller.admin) throw new RaincheckError('forbidden', `Only an admin may ${action}.`);
    return this.get(caller, id);
  }

  /** A token names its operation, so it may be for one of an internal task. */
  #maySee(caller: Caller, record: OperationRecord): boolean {
    return (
      caller.admin ||
      (record.tenant === caller.tenant && (caller.token !== undefined || !this.catalog.hidesOperation(caller, record)))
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

/** Whether `Operations.delivered` has anything to do for this result. */
export function awaitsDelivery({ policy }: Result): boolean {
  return unpackPolicy(policy).keepAfterFetchMs !== undefined;
}

function stateOf({ status, attempt, progress, outlook, suspended }: OperationRecord): string {
  return `${status} ${attempt} ${status === 'queued' && outlook?.ahead} ${progress} ${suspended?.entries}`;
}

function isFresh(options: unknown): boolean {
  if (kindOf(options) !== 'Object') throw invalid('The options of a retry must be an object, as in {"fresh": true}.');
  refuseUnknownNames(options as object, ['fresh'], invalid);
  const { fresh = false } = options as { fresh?: unknown };
  if (typeof fresh === 'boolean') return fresh;
  throw invalid(`"fresh" must be true or false, not ${shown(fresh)}.`);
}

/** For an action's `endedBy`. It throws if the record is not as the caller saw it. */
function endingAsSeen(record: OperationRecord, seen: Seen): number {
  const { status = record.status, finishedAt = iso(record.finishedAt) } = seen;
  if (status !== record.status || finishedAt !== iso(record.finishedAt)) throw changed(record);
  return record.finishedAt ?? 0;
}

function changed({ status }: OperationRecord): RaincheckError {
  return new RaincheckError(
    'conflict',
    `The operation was left alone, because it has changed, and is now ${status}. Look at it again.`,
  );
}

export function unknownOperation(id: string): RaincheckError {
  const fix = isId(id)
    ? 'It may have been deleted, or kept past its time.'
    : 'Use the id that the submit answered with.';
  return new RaincheckError('unknown_operation', `There is no operation ${quote(id)}. ${fix}`);
}
