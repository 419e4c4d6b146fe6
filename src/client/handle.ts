import { OperationFailed } from '../protocol/errors.js';
import type { Attempt, LogPage, Operation, OutputEvent, Progress, Step } from '../protocol/wire.js';
import { changesOf } from './changes.js';
import {
  type Abortable,
  type OutputOptions,
  type PageOptions,
  type RestClient,
  type RetryOptions,
  toJson,
} from './rest-client.js';
import { RECONNECT_PAUSE_MS, sleep } from './sleep.js';
import type { SignalArguments } from './task-types.js';

export interface ResultOptions extends Abortable {
  /** Called at once, when the status, attempt, wait or place in the queue changes, and after a reconnect. */
  onStatus?(operation: Operation): void;
  onProgress?(progress: Progress, operation: Operation): void;
  /**
   * `values` is all the output that stands, with resets applied. It is the same array in every call, so copy it to
   * keep it. Its first `unchanged` values are as they were in the call before.
   */
  onOutput?(values: readonly unknown[], unchanged: number): void;
}

/** One operation. Its `id` is all of its state. */
export class Handle<Result = unknown, Signals = unknown> {
  readonly #rest: RestClient;

  constructor(
    rest: RestClient,
    readonly id: string,
  ) {
    this.#rest = rest;
  }

  get(options?: Abortable): Promise<Operation> {
    return this.#rest.get(this.id, options);
  }

  /** Waits for as long as it takes. Rejects with `OperationFailed` if the operation fails or is canceled. */
  async result(options: ResultOptions = {}): Promise<Result> {
    const { onStatus, onProgress, onOutput, signal } = options;
    if (onStatus || onProgress || onOutput) await this.#reportUntilEnded(options);
    for (; ; await sleep(RECONNECT_PAUSE_MS, signal)) {
      const answer = await this.#rest.result(this.id, { wait: true, signal });
      if (answer.kind === 'result') return answer.result as Result;
      if (answer.kind === 'error') throw new OperationFailed(this.id, answer.error);
    }
  }

  /** The operation now, and as its status, wait or progress changes, until it has ended. */
  async *watch({ signal }: Abortable = {}): AsyncGenerator<Operation> {
    for await (const change of changesOf(this.#rest, this.id, { output: false, signal }))
      if (change.type !== 'output') yield change.operation;
  }

  /** What the handler emits, and each reset, until the operation has ended in any way and all of it is read. */
  async *output({ after, signal }: OutputOptions = {}): AsyncGenerator<OutputEvent> {
    for await (const change of changesOf(this.#rest, this.id, { output: true, after, signal }))
      if (change.type === 'output') yield* change.events;
  }

  /** The stored log lines, oldest first. Only an admin may read them. */
  logs(options?: PageOptions): Promise<LogPage> {
    return this.#rest.logs(this.id, options);
  }

  attempts(): Promise<Attempt[]> {
    return this.#rest.attempts(this.id);
  }

  /** Every step that is stored, oldest first. Only an admin may read them. */
  steps(): Promise<Step[]> {
    return this.#rest.steps(this.id);
  }

  /** Resolves once the signal is durably stored. With no value, it sends `{}`. */
  async signal<Name extends (keyof Signals & string) | (string & {})>(
    name: Name,
    ...[value]: SignalArguments<Signals, Name>
  ): Promise<Operation> {
    return this.#rest.signal(this.id, name, toJson(value));
  }

  cancel(): Promise<Operation> {
    return this.#rest.cancel(this.id);
  }

  retry(options?: RetryOptions): Promise<Operation> {
    return this.#rest.retry(this.id, options);
  }

  delete(): Promise<void> {
    return this.#rest.delete(this.id);
  }

  async #reportUntilEnded({ onStatus, onProgress, onOutput, signal }: ResultOptions): Promise<void> {
    const values: unknown[] = [];
    let shown: string | undefined;
    for await (const change of changesOf(this.#rest, this.id, { output: !!onOutput, signal })) {
      if (change.type === 'output') {
        onOutput?.(values, applyOutput(values, change.events));
        continue;
      }
      const { operation } = change;
      if (change.type === 'status') onStatus?.(operation);
      const latest = JSON.stringify(operation.progress);
      if (operation.progress && latest !== shown) onProgress?.(operation.progress, operation);
      shown = latest;
    }
  }
}

/** Changes `values` in place, and returns how many of them it left as they were. */
function applyOutput(values: unknown[], events: OutputEvent[]): number {
  let unchanged = values.length;
  for (const event of events) {
    if (event.type === 'output') values.push(event.value);
    else {
      values.splice(event.keep);
      unchanged = Math.min(unchanged, event.keep);
    }
  }
  return unchanged;
}
