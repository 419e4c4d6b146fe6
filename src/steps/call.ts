import type { StoredFile } from '../files/layout.js';
import type { Step } from '../protocol/wire.js';
import type { StepOutcome, StepState } from './history.js';
import { keyOf } from './records.js';

/** How one kind of step gets its outcome into the journal, and what the handler is then given. */
export interface Plan {
  /** Runs only if the journal has no outcome yet. It may throw a `Misuse`, or a `TaskError` for the handler. */
  work(call: Call): Promise<void>;
  value(step: StepState & { outcome: StepOutcome }): unknown;
}

/** How many errors, and how many endings of a sleep or a `waitFor`, a handler has been given in this attempt. */
export interface Given {
  errors: number;
  waits: number;
}

/** A promise that knows whether anyone has awaited it. */
export class WatchedPromise extends Promise<unknown> {
  isAwaited = false;
  #onAwaited: (() => void) | undefined;

  /** A handler may start several steps and await them in turn, so one that fails early is no unhandled rejection. */
  static of(outcome: Promise<unknown>, onAwaited?: () => void): WatchedPromise {
    const promise = new WatchedPromise((resolve) => resolve(outcome));
    promise.catch(() => undefined);
    promise.isAwaited = false;
    promise.#onAwaited = onAwaited;
    return promise;
  }

  static override get [Symbol.species](): PromiseConstructor {
    return Promise;
  }

  // biome-ignore lint/suspicious/noThenProperty: a native promise cannot tell whether it was awaited.
  override then<Value = unknown, Other = never>(
    onValue?: ((value: unknown) => Value | PromiseLike<Value>) | null,
    onError?: ((error: unknown) => Other | PromiseLike<Other>) | null,
  ): Promise<Value | Other> {
    this.isAwaited = true;
    this.#onAwaited?.();
    return super.then(onValue, onError);
  }
}

/** One call of `ctx.step`, `sleep`, `waitFor`, `call`, `map` or `submit`, in one attempt. */
export class Call {
  readonly key: string;
  readonly promise: WatchedPromise;
  resolve!: (value: unknown) => void;
  reject!: (error: unknown) => void;
  /** Its outcome is in line for the handler, or has been given. */
  isReady = false;
  /** Once it has been given its outcome: how many calls the handler had made by then. */
  callsBefore: number | undefined;
  /** Set while it waits for news, or for a time on the store's clock. */
  parked: { until: number | undefined; resume(): void } | undefined;
  /** Set while a step's function runs, and until its outcome is stored. It never rejects. */
  trying: Promise<unknown> | undefined;
  /** The handler has no more use for this step, and it has been told to stop. */
  isStopped = false;
  /** The files that a step's function has made. */
  readonly files: StoredFile[] = [];

  constructor(
    readonly kind: Step['kind'],
    readonly name: string,
    readonly plan: Plan,
    /** What the handler had been given when it made this call. */
    readonly givenBefore: Given,
    onAwaited: () => void,
  ) {
    this.key = keyOf(kind, name);
    const outcome = new Promise((resolve, reject) => Object.assign(this, { resolve, reject }));
    this.promise = WatchedPromise.of(outcome, onAwaited);
  }
}
