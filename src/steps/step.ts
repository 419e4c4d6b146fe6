/** `ctx.step`: runs a function until it gives an outcome, and stores that. */
import { AsyncLocalStorage } from 'node:async_hooks';
import { stepRetryDelay } from '../lifecycle/retries.js';
import { writeJson } from '../protocol/plain.js';
import { quote } from '../protocol/suggest.js';
import type { OperationError } from '../protocol/wire.js';
import type { NewEntry } from '../store/journal.js';
import { waitAskedBy } from '../task/retry-later.js';
import { toAttemptFailure, whyNotJson } from '../task/thrown.js';
import { endSpan, startStepSpan, withSpan } from '../telemetry/tracing.js';
import { type Call, type Plan, WatchedPromise } from './call.js';
import type { JournalWrite } from './host.js';
import { MAX_STORED_BYTES } from './limits.js';
import { cannotWait, Misuse, tooMuchStored } from './misuse.js';
import { type Deadline, type JournalRecord, keyOf, partEntries, tryEntry, withValue } from './records.js';
import type { Replay } from './replay.js';
import { storeThrown } from './stored-errors.js';

const running = new AsyncLocalStorage<StepTry>();

/** The step whose function the running code belongs to. A callback can outlive its step, or carry another attempt's. */
export function currentStep(replay: Replay): StepTry | undefined {
  const found = running.getStore();
  return found?.replay === replay && found.isRunning ? found : undefined;
}

/** True for code that a failed try has left running, and for a step that has lost a race. */
export function isInAbandonedTry(replay: Replay): boolean {
  const found = running.getStore();
  return found?.replay === replay && (found.isAbandoned || found.call.isStopped);
}

/**
 * The steps that the running code may be working for, the latest first. A callback of a connection has the context of
 * whoever opened it: a finished step, another attempt, or nobody. It is then taken to serve the steps that are running.
 */
export function stepsServed(replay: Replay, isAttemptsOwn: boolean): string[] {
  const found = running.getStore();
  const own = found?.replay === replay ? found : undefined;
  if (own?.isRunning) return [own.call.name];
  if (!own && isAttemptsOwn) return [];
  return [...replay.tries].flatMap(({ call }) => (call.isStopped ? [] : call.name)).reverse();
}

export function planStep(replay: Replay, name: string, work: () => unknown): Plan {
  if (typeof work !== 'function')
    throw new Misuse(`Step ${quote(name)} needs a function, as in ctx.step(name, () => …). Do not call it yourself.`);
  return {
    async work(call) {
      while (!call.isReady && !call.isStopped) {
        const until = replay.stateOf(call)?.until;
        if (until !== undefined || replay.host.stopped) await replay.park(call, until);
        if (call.isReady) return;
        const tried = new StepTry(replay, call).run(work);
        call.trying = tried.catch(() => undefined);
        await tried;
        call.trying = undefined;
      }
    },
    value: ({ outcome }) => outcome.value,
  };
}

/** Commits `write` with a handler's own writes. It is given a function that turns the handler's value into `write`. */
export type Commit = (toWrite: (value: unknown) => JournalWrite) => Promise<void>;

/** One run of a step's function. */
export class StepTry {
  isRunning = true;
  /** It ended with no outcome, and the step will be tried again. */
  isAbandoned = false;
  readonly #startedAt = performance.now();
  /** Unset again after a rollback that the function has been told of. */
  #transaction: WatchedPromise | undefined;
  #returned: unknown;

  constructor(
    readonly replay: Replay,
    readonly call: Call,
  ) {}

  async run(work: () => unknown): Promise<void> {
    const { host } = this.replay;
    const span = startStepSpan('step', this.call.name, host.span);
    let outcome: { value: unknown } | { thrown: unknown };
    this.replay.tries.add(this);
    try {
      this.#returned = running.run(this, () => withSpan(span, work));
      outcome = { value: await this.#returned };
      // A transaction that has begun is part of the step, even if the function forgot to await it.
      if (this.#transaction) await this.#transaction;
    } catch (thrown) {
      await this.#transaction?.catch(() => undefined);
      outcome = { thrown };
    }
    this.isRunning = false;
    this.replay.tries.delete(this);
    if (span)
      endSpan(
        span,
        'thrown' in outcome && !waitAskedBy(outcome.thrown) ? this.#errorOf(outcome.thrown).code : undefined,
      );
    // A function that ends after it was told to stop may have been cut short, so neither its value nor its error counts.
    if (this.call.isReady || host.stopped || this.call.isStopped) return;
    if ('value' in outcome) await this.#store(this.#encode(outcome.value));
    else await this.#failed(outcome.thrown);
  }

  /**
   * `ctx.transaction`. If it is all that the step's function does, it commits with the step's outcome. Otherwise it
   * commits with a record of its own value, which a later try is given in place of running it again.
   */
  transact(commit: Commit): Promise<unknown> {
    if (this.#transaction) {
      const cause = `Step ${quote(this.call.name)} called ctx.transaction twice.`;
      return Promise.reject(new Misuse(`${cause} Give each transaction a step of its own.`));
    }
    const committing = this.#commit(commit).catch((error: unknown) => {
      if (this.#transaction?.isAwaited) this.#transaction = undefined;
      throw error;
    });
    this.#transaction = WatchedPromise.of(committing);
    return this.#transaction;
  }

  async #commit(commit: Commit): Promise<unknown> {
    const { journal } = this.replay;
    const { name } = this.call;
    if (!this.replay.stateOf(this.call)?.transaction) {
      let write!: JournalWrite;
      await commit((value) => {
        const entry =
          this.#returned === this.#transaction
            ? this.#succeeded(this.#encode(value))
            : { name: keyOf('transaction', name), text: withValue({ kind: 'transaction', name }, this.#encode(value)) };
        write = journal.prepare({ entries: [entry] }, this.#options);
        return write;
      });
      journal.committed(write);
      await journal.catchUp();
    }
    const { transaction, outcome } = this.replay.stateOf(this.call) ?? {};
    return structuredClone((transaction ?? outcome)?.value);
  }

  get #options(): { advances: true; files: Call['files'] } {
    return { advances: true, files: this.call.files };
  }

  get #tookMs(): number {
    return Math.round(performance.now() - this.#startedAt);
  }

  /** A retry by hand may run a failed step again, and the first outcome keeps its name. */
  get #entryName(): string {
    return keyOf(`step ${this.replay.journal.history.retries}`, this.call.name);
  }

  async #store(value: string): Promise<void> {
    const { journal } = this.replay;
    const { name } = this.call;
    const parts = partEntries(name, value);
    if (!parts) return journal.append({ entries: [this.#succeeded(value)] }, this.#options);
    const outcome = { kind: 'step', name, tookMs: this.#tookMs, parts: parts.length } as const;
    for (const part of parts) await journal.append({ entries: [part] });
    const files = [...this.call.files, ...journal.linkedFiles([value])];
    await journal.append(
      { entries: [{ name: this.#entryName, text: JSON.stringify(outcome) }] },
      { advances: true, files },
    );
  }

  #succeeded(text: string): NewEntry {
    const record: JournalRecord = { kind: 'step', name: this.call.name, tookMs: this.#tookMs };
    return { name: this.#entryName, text: withValue(record, text) };
  }

  #encode(value: unknown): string {
    const { name } = this.call;
    let text: string;
    try {
      text = writeJson(value, 'value');
    } catch (error) {
      throw new Misuse(`The value of step ${quote(name)} ${whyNotJson(error)}`, 'invalid_output');
    }
    if (this.replay.journal.history.storedBytes + Buffer.byteLength(text) > MAX_STORED_BYTES) throw tooMuchStored(name);
    return text;
  }

  async #failed(thrown: unknown): Promise<void> {
    if (thrown instanceof Misuse) throw thrown;
    const { journal, host } = this.replay;
    const { name } = this.call;
    const failures = this.replay.stateOf(this.call)?.failures ?? 0;
    const asked = waitAskedBy(thrown);
    if (asked && host.policy.guarantee === 'at-most-once') throw cannotWait(`RetryLater in step ${quote(name)}`);
    if (asked) return this.#tryAgain(asked, failures);

    const error = this.#errorOf(thrown);
    const delayMs = stepRetryDelay(host.policy, failures, toAttemptFailure(thrown), host.jitter());
    if (delayMs !== undefined) return this.#tryAgain({ delayMs }, failures + 1, error);
    const failure = { error, thrown: storeThrown(thrown) };
    const text = JSON.stringify({ kind: 'step', name, tookMs: this.#tookMs, failure } satisfies JournalRecord);
    await journal.append({ entries: [{ name: this.#entryName, text }] }, this.#options);
  }

  #tryAgain(deadline: Deadline, failures: number, error?: OperationError): Promise<void> {
    const { name } = this.call;
    const { startedAt } = this.replay.stateOf(this.call) ?? {};
    const entry = tryEntry({ kind: 'try', name, tookMs: this.#tookMs, startedAt, failures, error, ...deadline });
    this.isAbandoned = true;
    this.replay.host.tryAbandoned(name);
    if (error) this.replay.host.stepFailed(name, error, deadline.delayMs as number);
    return this.replay.journal.append({ entries: [entry] });
  }

  #errorOf(thrown: unknown): OperationError {
    return toAttemptFailure(thrown, `Step ${quote(this.call.name)}`).error;
  }
}
