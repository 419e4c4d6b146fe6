import { OperationFailed } from '../protocol/errors.js';
import { type Attempt, hasEnded, type Operation, type Progress, type Step } from '../protocol/wire.js';
import { type Abortable, type RestClient, type RetryOptions, toJson } from './rest-client.js';
import { sleep } from './sleep.js';
import type { SignalArguments } from './task-types.js';

/** The pause between long polls, since a server that is shutting down ends each one at once. */
export const RECONNECT_PAUSE_MS = 200;

export interface ResultOptions extends Abortable {
  onProgress?(progress: Progress, operation: Operation): void;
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
  async result({ onProgress, signal }: ResultOptions = {}): Promise<Result> {
    let shown: string | undefined;
    for await (const operation of onProgress ? this.watch({ signal }) : []) {
      const latest = JSON.stringify(operation.progress);
      if (operation.progress && latest !== shown) onProgress?.(operation.progress, operation);
      shown = latest;
    }
    for (; ; await sleep(RECONNECT_PAUSE_MS, signal)) {
      const answer = await this.#rest.result(this.id, { wait: true, signal });
      if (answer.kind === 'result') return answer.result as Result;
      if (answer.kind === 'error') throw new OperationFailed(this.id, answer.error);
    }
  }

  /** The operation now, and as its status, wait or progress changes, until it has ended. */
  async *watch({ signal }: Abortable = {}): AsyncGenerator<Operation> {
    for (; ; await sleep(RECONNECT_PAUSE_MS, signal)) {
      for await (const operation of this.#rest.events(this.id, { signal })) {
        yield operation;
        if (hasEnded(operation.status)) return;
      }
    }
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
}
