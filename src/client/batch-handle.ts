import type { BatchOutcome, BatchResult } from '../protocol/wire.js';
import { Handle, type ResultOptions } from './handle.js';
import type { RestClient } from './rest-client.js';

/** A batch's operation. `Result` is the result of each input. */
export class BatchHandle<Result = unknown> extends Handle<BatchResult> {
  readonly #rest: RestClient;

  constructor(rest: RestClient, id: string) {
    super(rest, id);
    this.#rest = rest;
  }

  /** Waits for the batch to end, and then yields each input's outcome, in the order of the inputs. */
  async *outcomes(options: ResultOptions = {}): AsyncGenerator<BatchOutcome<Result>> {
    const { results } = await this.result(options);
    yield* this.#rest.lines(results, options) as AsyncGenerator<BatchOutcome<Result>>;
  }
}
