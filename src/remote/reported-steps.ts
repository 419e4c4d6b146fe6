/** Steps for a worker that keeps no journal: it says how each function ended, and the gateway writes the records. */
import type { Backend } from '../backend/backend.js';
import { unpackPolicy } from '../lifecycle/policy.js';
import { stepRetryDelay } from '../lifecycle/retries.js';
import { readJournalPage, serveJournal } from '../operations/journal.js';
import { Lazy } from '../protocol/lazy.js';
import { quote } from '../protocol/suggest.js';
import type { GivenOutcome, ReportedError, ReportedOutcome, ReportedStep } from '../protocol/work.js';
import { History, type StepState } from '../steps/history.js';
import type { JournalWrite } from '../steps/host.js';
import { MAX_STEPS, MAX_STORED_BYTES } from '../steps/limits.js';
import { cannotWait, tooManySteps, tooMuchStored } from '../steps/misuse.js';
import {
  blameEntry,
  type Deadline,
  fileEntry,
  type JournalRecord,
  keyOf,
  partEntries,
  type StepFailure,
  tryEntry,
  withValue,
} from '../steps/records.js';
import { storeThrown } from '../steps/stored-errors.js';
import { TaskError } from '../task/task-error.js';
import { toAttemptFailure } from '../task/thrown.js';
import { storedFiles } from './files.js';
import type { HeldAttempt } from './lease.js';
import type { Failure } from './value-jobs.js';
import type { Values } from './values.js';

/** A step's outcome for its handler, and the appends that must come first. */
export interface StepPlan {
  outcome: GivenOutcome;
  writes: JournalWrite[];
}

/** One report's view of its operation's steps. Its methods throw a `Misuse` or a `TaskError` that must end the attempt. */
export class ReportedSteps {
  /** Most reports never need it. `now` is the store's time. */
  readonly journal: Lazy<{ history: History; now: number }> = new Lazy(() => this.#read());

  constructor(
    private readonly backend: Backend,
    private readonly values: Values,
    private readonly attempt: HeldAttempt,
  ) {}

  async list(): Promise<{ name: string; outcome: GivenOutcome }[]> {
    if (!this.attempt.hasJournal) return [];
    const { history, now } = await this.journal.get();
    if (history.storedBytes > MAX_STORED_BYTES) throw tooMuchStored(history.lastStored);
    if (history.steps.size > MAX_STEPS) throw tooManySteps(history.lastStored);
    return [...history.steps.values()]
      .filter(({ kind, outcome, until = 0 }) => kind === 'step' && (outcome || until > now))
      .map((step) => ({ name: step.name, outcome: givenFor(step) }));
  }

  async storedSteps(): Promise<(step: string) => boolean> {
    const { history } = await this.journal.get();
    return (step) => history.steps.get(keyOf('step', step))?.outcome !== undefined;
  }

  /** A repeat of the report gets the same outcome. */
  async plan(step: ReportedStep): Promise<StepPlan> {
    const { name, outcome } = step;
    const tookMs = Math.round(step.tookMs ?? 0);
    if (outcome.type === 'result') return this.#succeeded(step, outcome.value, tookMs);

    const state = (await this.journal.get()).history.steps.get(keyOf('step', name));
    if (state?.outcome || state?.triedBy === this.attempt.fence) return { outcome: givenFor(state), writes: [] };
    const { failures = 0, startedAt } = state ?? {};
    const policy = unpackPolicy(this.attempt.policy);
    const tryAgain = (record: Deadline & Pick<StepState, 'error'> & { failures: number }): StepPlan => ({
      outcome: { type: 'wait' },
      writes: [{ entries: [tryEntry({ kind: 'try', name, tookMs, startedAt, fence: this.attempt.fence, ...record })] }],
    });
    if (outcome.type === 'retry-later') {
      if (policy.guarantee === 'at-most-once') throw cannotWait(`RetryLater in step ${quote(name)}`);
      return tryAgain({ failures, ...deadlineOf(outcome) });
    }
    const failed = failureOf(outcome, `Step ${quote(name)}`);
    const delayMs = stepRetryDelay(policy, failures, failed, Math.random());
    if (delayMs !== undefined) return tryAgain({ failures: failures + 1, error: failed.error, delayMs });
    const failure = stepFailureOf(outcome, failed);
    const text = JSON.stringify({ kind: 'step', name, tookMs, failure } satisfies JournalRecord);
    return { outcome: givenForFailure(failure), writes: [this.#outcomeWrite(step, text)] };
  }

  /** Resolves to false if the lease is lost. */
  async write(writes: JournalWrite[]): Promise<boolean> {
    for (const write of writes)
      if ((await serveJournal(this.backend, this.attempt, { verb: 'append', ...write })).kind === 'lost') return false;
    return true;
  }

  async blame(names: string[]): Promise<void> {
    if (names.length === 0) return;
    const { history } = await this.journal.get();
    const keys = names.map((name) => keyOf('step', name)).filter((key) => history.steps.get(key)?.outcome?.failure);
    if (keys.length > 0) await this.write([{ entries: [blameEntry(history.retries, keys)] }]);
  }

  async #succeeded(step: ReportedStep, sent: string, tookMs: number): Promise<StepPlan> {
    const { name } = step;
    const value = await this.values.step(this.attempt.tenant, name, sent);
    if (typeof value !== 'string')
      throw new TaskError(value.error.code, value.error.message, { cause: value.error.detail });
    const parts = partEntries(name, value);
    const record: JournalRecord = { kind: 'step', name, tookMs };
    const text = parts ? JSON.stringify({ ...record, parts: parts.length }) : withValue(record, value);
    const writes = [...(parts ?? []).map((part) => ({ entries: [part] })), this.#outcomeWrite(step, text)];
    return { outcome: { type: 'result', value }, writes };
  }

  /** The entry is named after the attempt, so that it takes no read of the journal to store it only once. */
  #outcomeWrite({ name, files }: ReportedStep, text: string): JournalWrite {
    const { fence } = this.attempt;
    const kept = storedFiles(files).map((file) => ({ ...fileEntry(file, fence), replaces: true }));
    const entries = [...kept, { name: keyOf(`step by ${fence}`, name), text }];
    return { entries, resetsFailures: true, keepsFiles: kept.length > 0 || undefined };
  }

  async #read(): Promise<{ history: History; now: number }> {
    const history = new History();
    for (;;) {
      const { entries, more, now } = await readJournalPage(this.backend.store, this.attempt.id, history.seen);
      for (const entry of entries) history.add(entry);
      if (!more) return { history, now };
    }
  }
}

export function deadlineOf({ delayMs = 0, at }: ReportedOutcome & { type: 'retry-later' }): Deadline {
  return at === undefined ? { delayMs: Math.ceil(delayMs) } : { until: Math.ceil(at) };
}

export function failureOf(outcome: ReportedError, thrower?: string): Failure {
  if (outcome.type === 'exception') return toAttemptFailure(outcome.detail, thrower);
  return toAttemptFailure(
    new TaskError(outcome.code, outcome.message, { retry: outcome.retry, cause: outcome.detail }),
  );
}

/** A TypeScript handler that replays the step is given an error too. */
function stepFailureOf({ type, thrown }: ReportedError, { error }: Failure): StepFailure {
  const standIn = type === 'error' ? new TaskError(error.code, error.message) : new Error(error.detail);
  standIn.stack = error.detail;
  return { error, thrown: storeThrown(standIn), foreign: thrown };
}

function givenFor({ outcome }: StepState): GivenOutcome {
  if (!outcome) return { type: 'wait' };
  return outcome.failure
    ? givenForFailure(outcome.failure)
    : { type: 'result', value: JSON.stringify(outcome.value ?? null) };
}

function givenForFailure({ error, thrown, foreign }: StepFailure): GivenOutcome {
  return { type: thrown.classes && thrown.isTaskError ? 'error' : 'exception', ...error, thrown: foreign };
}
