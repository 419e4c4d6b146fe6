/** The part of `ctx` that stores steps, waits, and runs children. */
import type { Arguments, AsJson, TaskShape } from '../client/task-types.js';
import type { Duration } from '../protocol/duration.js';
import type { OperationError } from '../protocol/wire.js';

export interface WaitForOptions {
  /** After this, the wait resolves to `undefined`, and the signal is refused. */
  timeout?: Duration | Date;
}

export interface ChildOptions {
  delay?: Duration;
  /** When to start: a `Date`, or an ISO time with its offset. */
  at?: Date | string;
  /** From -100 to 100, higher first. */
  priority?: number;
}

export interface MapOptions extends Pick<ChildOptions, 'priority'> {
  /** The most children that are under way at once. Default: all of them. */
  concurrency?: number;
  /** Default: `cancel`, with which the first failure cancels the other children and rejects. */
  onFailure?: 'cancel' | 'continue';
}

/** How one child of a map ended. */
export type Settled<Result = unknown> =
  | { status: 'succeeded'; result: Result; error?: undefined }
  | { status: 'failed' | 'canceled'; result?: undefined; error: OperationError };

type Child<Sent, Result> = TaskShape<string, Sent, Result> | string;

/** Each call takes a name, which must be unique within the operation and the same in every attempt. */
export interface Steps<Signals> {
  /** Runs `work` and stores its value. Later attempts get that value, as it is after JSON, and so does this one. */
  step<Value>(name: string, work: () => Value): Promise<AsJson<Awaited<Value>>>;
  /** Waits, and holds no slot. The handler runs again from the top afterwards. */
  sleep(name: string, length: Duration | Date): Promise<void>;
  /** Waits for the signal of this name, which may have come already. */
  waitFor<Name extends keyof Signals & string>(name: Name, options?: { timeout?: undefined }): Promise<Signals[Name]>;
  waitFor<Name extends keyof Signals & string>(name: Name, options: WaitForOptions): Promise<Signals[Name] | undefined>;
  waitFor<Value = unknown>(name: string, options?: { timeout?: undefined }): Promise<Value>;
  waitFor<Value = unknown>(name: string, options: WaitForOptions): Promise<Value | undefined>;
  /** Runs a child, and resolves to its result or rejects with `OperationFailed`. */
  call<Sent, Result>(
    name: string,
    task: Child<Sent, Result>,
    ...rest: Arguments<NoInfer<Sent>, ChildOptions>
  ): Promise<AsJson<Result>>;
  /** Runs a child for each input, and resolves to their results in the order of the inputs. */
  map<Sent, Result>(
    name: string,
    task: Child<Sent, Result>,
    inputs: Iterable<NoInfer<Sent>>,
    options?: MapOptions & { onFailure?: 'cancel' },
  ): Promise<AsJson<Result>[]>;
  map<Sent, Result>(
    name: string,
    task: Child<Sent, Result>,
    inputs: Iterable<NoInfer<Sent>>,
    options: MapOptions & { onFailure: 'continue' },
  ): Promise<Settled<AsJson<Result>>[]>;
  map<Sent, Result>(
    name: string,
    task: Child<Sent, Result>,
    inputs: Iterable<NoInfer<Sent>>,
    options: MapOptions,
  ): Promise<AsJson<Result>[] | Settled<AsJson<Result>>[]>;
  /** Submits once, and does not wait. That operation outlives this one. */
  submit<Sent>(
    name: string,
    task: Child<Sent, unknown>,
    ...rest: Arguments<NoInfer<Sent>, ChildOptions>
  ): Promise<{ id: string }>;
}
