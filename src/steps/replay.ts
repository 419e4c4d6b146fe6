/**
 * Runs one attempt's calls against its journal. A call is at any time in one of these states:
 *
 *   busy    It is loading, running a step's function, or writing.
 *   parked  It waits for news or for a time.
 *   ready   Its outcome is in the journal.
 *
 * Ready calls are answered one in each turn of the event loop, lowest position first, whether the outcome is new or
 * replayed. So the handler sees the same order in every attempt.
 *
 * The attempt is suspended when no call is busy or ready, and the handler has awaited one that is parked. The handler
 * may then still be busy with work of its own, outside any step. If it makes a call or ends afterwards, the operation is woken,
 * and its later attempts linger for twice as long as that work took before they suspend.
 */
import { clearTimeout, setImmediate, setTimeout } from 'node:timers';
import type { AttemptFailure } from '../lifecycle/retries.js';
import { shown } from '../protocol/keys.js';
import { quote } from '../protocol/suggest.js';
import type { Step } from '../protocol/wire.js';
import { Call, type Given, type Plan } from './call.js';
import type { StepOutcome, StepState } from './history.js';
import type { ReplayHost, Suspended } from './host.js';
import { Journal } from './journal.js';
import { isStepName, MAX_NAME_LENGTH, MAX_STEPS } from './limits.js';
import { awaitedTwice, cannotWait, Misuse, tooManySteps, usedTwice } from './misuse.js';
import { stopSteps } from './running-steps.js';
import { restoreThrown } from './stored-errors.js';
import { progressOfMaps, suspensionOf } from './suspension.js';

/** While an attempt goes on beside a parked call, it looks for news this often. */
const POLL_MS = 200;
const SHORTEST_LINGER_MS = 50;

export class Replay {
  readonly journal: Journal;
  /** By name. */
  readonly calls: Map<string, Call> = new Map();
  /** What the handler has been thrown, and by which call. */
  readonly thrownBy: Map<unknown, Call> = new Map();
  /** The steps whose functions are running, in the order in which they began. */
  readonly tries: Set<{ call: Call }> = new Set();
  readonly given: Given = { errors: 0, waits: 0 };
  readonly #busy = new Set<Call>();
  readonly #parked = new Set<Call>();
  /** Highest position first. */
  readonly #ready: { call: Call; step: StepState & { outcome: StepOutcome } }[] = [];
  #loaded: Promise<void> | undefined;
  #isLoading = false;
  /** No parked call's time is earlier than this. */
  #nextAt = Number.POSITIVE_INFINITY;
  #isTickDue = false;
  #isAnswering = false;
  #timer: NodeJS.Timeout | undefined;
  #activeAt = 0;
  #state: 'running' | 'closing' | 'suspended' | 'left' = 'running';
  #onClosing: (() => void) | undefined;
  #holds = 0;
  #hasHandlerEnded = false;
  #forgotten: Call | undefined;

  constructor(readonly host: ReplayHost) {
    this.journal = new Journal(host, {
      changed: (step) => this.#changed(step),
      broken: (failure) => this.leave(failure),
    });
  }

  stateOf({ key }: Call): StepState | undefined {
    return this.journal.history.steps.get(key);
  }

  get runningSteps(): Call[] {
    return [...this.#busy].filter(({ trying }) => trying);
  }

  /** `plan` checks the call's arguments, and may throw a `Misuse`. The promise of a call that cannot go on never settles. */
  call(kind: Step['kind'], name: string, plan: () => Plan): Promise<unknown> {
    try {
      if (this.#state === 'suspended') this.#wentOn(`called step ${quote(String(name))}`);
      if (this.#state !== 'running' || this.host.ended) return new Promise(() => undefined);
      this.#check(kind, name);
      const call = new Call(kind, name, plan(), { ...this.given }, this.wake);
      this.calls.set(name, call);
      void this.#run(call);
      return call.promise;
    } catch (error) {
      if (!(error instanceof Misuse)) throw error;
      this.leave(error.failure);
      return new Promise(() => undefined);
    }
  }

  /** Reads the journal, once. */
  load(): Promise<void> {
    this.#loaded ??= this.#load();
    return this.#loaded;
  }

  /** Resolves when the call's step changes, or once the store's clock has reached `until`. */
  park(call: Call, until?: number): Promise<void> {
    return new Promise((resume) => {
      call.parked = { until, resume };
      this.#nextAt = Math.min(this.#nextAt, until ?? this.#nextAt);
      this.#busy.delete(call);
      this.#parked.add(call);
      this.wake();
    });
  }

  /** The attempt is not suspended until this work of the handler's has ended. */
  hold<Value>(work: Promise<Value>): Promise<Value> {
    this.#holds++;
    return work.finally(() => {
      this.#holds--;
      this.#activeAt = performance.now();
      this.wake();
    });
  }

  /** The handler has returned or thrown, so no wait of its own can suspend the attempt any more. */
  handlerEnded(): void {
    this.#hasHandlerEnded = true;
    this.#wentOn('ended');
  }

  /** For a call that the handler never awaited. Its backoff can still suspend the attempt. */
  awaitForgotten(call: Call): Promise<unknown> {
    this.#forgotten = call;
    return call.promise;
  }

  /** Starts nothing more, and answers nothing more. Resolves once no call is busy, but for those given. */
  close(except: Call[]): Promise<void> | undefined {
    if (this.#state === 'running') this.#state = 'closing';
    const excepted = new Set(except);
    const isClosed = (): boolean => [...this.#busy].every((call) => excepted.has(call));
    if (this.#state === 'closing' && isClosed()) return undefined;
    return new Promise((resolve) => {
      this.#onClosing = () => isClosed() && resolve();
    });
  }

  leave(ending: Suspended | AttemptFailure): void {
    if (this.#state === 'suspended' || this.#state === 'left') return;
    this.#state = ending.kind === 'suspend' ? 'suspended' : 'left';
    clearTimeout(this.#timer);
    const { host } = this;
    if (ending.kind === 'error' && ending.permanent)
      void stopSteps(host, this.runningSteps).then(() => host.leave(ending));
    else host.leave(ending);
  }

  /** The handler has made a call, or has ended. That matters only if it had been suspended. */
  #wentOn(how: string): void {
    if (this.#state !== 'suspended') return;
    this.#state = 'left';
    const lingerMs = Math.max(SHORTEST_LINGER_MS, Math.ceil(2 * (performance.now() - this.#activeAt)));
    // An attempt that lingered for longer could time out in a real wait.
    this.host.wentOn(how, lingerMs <= this.host.policy.timeoutMs / 2 ? lingerMs : undefined);
  }

  /** Something may have changed. */
  readonly wake = (): void => {
    if (this.#isTickDue) return;
    this.#isTickDue = true;
    setImmediate(() => this.#tick());
  };

  #check(kind: Step['kind'], name: string): void {
    if (!isStepName(name))
      throw new Misuse(`A step's name comes first, as text of 1 to ${MAX_NAME_LENGTH} characters, not ${shown(name)}.`);
    const earlier = this.calls.get(name);
    if (earlier) throw earlier.kind === 'signal' && kind === 'signal' ? awaitedTwice(name) : usedTwice(name);
    if (this.calls.size >= MAX_STEPS) throw tooManySteps(name);
    if (kind !== 'step' && kind !== 'submit' && this.host.policy.guarantee === 'at-most-once')
      throw cannotWait(`The wait in step ${quote(name)}`);
  }

  async #run(call: Call): Promise<void> {
    this.#busy.add(call);
    this.#activeAt = performance.now();
    try {
      await this.load();
      const step = this.stateOf(call);
      if (step?.outcome) this.#changed(step);
      else if (!step && this.journal.history.steps.size >= MAX_STEPS) throw tooManySteps(call.name);
      else if (this.host.stopped) await this.park(call);
      else if (this.#state !== 'left' && !this.host.ended) await call.plan.work(call);
    } catch (error) {
      this.#throwTo(call, error);
    }
    this.#busy.delete(call);
    this.wake();
  }

  async #load(): Promise<void> {
    this.#isLoading = true;
    if (this.host.hasJournal) await this.journal.catchUp();
    this.#isLoading = false;
  }

  #changed(step: StepState): void {
    const call = this.calls.get(step.name);
    // While the journal loads, a later entry may yet undo an outcome.
    if (this.#isLoading || call?.key !== step.key || call.isReady) return;
    if (step.outcome) this.#addReady(call, step as StepState & { outcome: StepOutcome });
    if (step.outcome || (step.children && !step.children.round)) this.#resume(call);
  }

  #addReady(call: Call, step: StepState & { outcome: StepOutcome }): void {
    let [low, high] = [0, this.#ready.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if ((this.#ready[middle]?.step.outcome.position as number) > step.outcome.position) low = middle + 1;
      else high = middle;
    }
    this.#ready.splice(low, 0, { call, step });
    call.isReady = true;
    this.wake();
  }

  #resume(call: Call): void {
    if (!this.#parked.delete(call)) return;
    this.#busy.add(call);
    call.parked?.resume();
    call.parked = undefined;
  }

  #tick(): void {
    this.#isTickDue = false;
    if (this.#state === 'suspended' || this.#state === 'left' || this.host.ended || this.#isAnswering) return;
    if (this.#state === 'closing') {
      this.#onClosing?.();
      return;
    }
    if (this.journal.now >= this.#nextAt && !this.host.stopped) this.#resumeDue();
    const next = this.#ready.pop();
    if (next) void this.#answer(next.call, next.step);
    else if (this.#parked.size > 0) this.#wait();
  }

  #resumeDue(): void {
    const timed = [...this.#parked].flatMap((call) =>
      call.parked?.until === undefined ? [] : { call, at: call.parked.until },
    );
    timed.sort((one, other) => one.at - other.at);
    this.#nextAt = timed.find(({ at }) => at > this.journal.now)?.at ?? Number.POSITIVE_INFINITY;
    for (const { call, at } of timed) if (at <= this.journal.now) this.#resume(call);
  }

  async #answer(call: Call, step: StepState & { outcome: StepOutcome }): Promise<void> {
    // A signal's schema may be asynchronous, and no later outcome may overtake it.
    this.#isAnswering = true;
    if (call.kind === 'step') this.host.stepGiven(call.name);
    try {
      if (step.outcome.failure) throw restoreThrown(step.outcome.failure.thrown);
      call.resolve(await call.plan.value(step));
      if (call.kind === 'sleep' || call.kind === 'signal') this.given.waits++;
      call.callsBefore = this.calls.size;
    } catch (error) {
      this.#throwTo(call, error);
    }
    this.#isAnswering = false;
    this.#activeAt = performance.now();
    this.wake();
  }

  #throwTo(call: Call, error: unknown): void {
    call.callsBefore = this.calls.size;
    this.thrownBy.set(error, call);
    this.given.errors++;
    if (error instanceof Misuse) this.leave(error.failure);
    else call.reject(error);
  }

  /** Suspends the attempt if it only waits. Otherwise it watches for what its parked calls wait for. */
  #wait(): void {
    const { journal, host } = this;
    const isAwaited = (call: Call): boolean =>
      this.#hasHandlerEnded ? call === this.#forgotten : call.promise.isAwaited;
    const isIdle = this.#busy.size === 0 && this.#holds === 0 && [...this.#parked].some(isAwaited);
    const lingerMs = this.#activeAt + journal.history.lingerMs - performance.now();
    if (isIdle && host.stopped) this.leave({ kind: 'handed-back', detail: 'It was stopped between steps.' });
    else if (isIdle && lingerMs <= 0) this.leave(suspensionOf([...this.#parked], journal, host));
    else if (!host.stopped) this.#pollIn(isIdle ? lingerMs : POLL_MS);
  }

  #pollIn(ms: number): void {
    const { journal } = this;
    const dueInMs = this.#nextAt - journal.now - (performance.now() - journal.heardAt);
    const poll = async (): Promise<void> => {
      if (!this.host.ended) await journal.catchUp();
      const progress = progressOfMaps([...this.#parked], journal.history);
      if (progress) this.host.progress(progress);
      this.#timer = undefined;
      this.wake();
    };
    // A call that parks later with an earlier time waits at most one poll longer.
    this.#timer ??= setTimeout(poll, Math.max(1, Math.min(ms, dueInMs, POLL_MS)));
  }
}
