import { OperationFailed } from '../protocol/errors.js';
import { type Attempt, hasEnded, type Operation, type Progress } from '../protocol/wire.js';
import type { Abortable, RestClient } from './rest-client.js';
import { sleep } from './sleep.js';

/** The pause between long polls, since a server that is shutting down ends each one at once. */
export const RECONNECT_PAUSE_MS = 200;

export interface ResultOptions extends Abortable {
  onProgress?(progress: Progress, operation: Operation): void;
}

/** One operation. Its `id` is all of its state. */
export class Handle<Result = unknown> {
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

  /** The operation now, and as its status or progress changes, until it has ended. */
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

  cancel(): Promise<Operation> {
    return this.#rest.cancel(this.id);
  }

  retry(): Promise<Operation> {
    return this.#rest.retry(this.id);
  }

  delete(): Promise<void> {
    return this.#rest.delete(this.id);
  }
}
