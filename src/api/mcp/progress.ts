import type { OperationRecord } from '../../operations/operations.js';
import type { Call } from './call.js';
import { describeState } from './task-view.js';

const SMALLEST_RISE = 1e-6;

/** The `notifications/progress` of one request. There are none unless it came with a `progressToken`. */
export class ProgressReports {
  #last: { progress: number; message: string } | undefined;

  constructor(
    private readonly call: Call,
    private readonly meta?: object,
  ) {}

  /** Yields a notification if there is news. */
  *of(record: OperationRecord): Generator<object> {
    const { progressToken } = this.call.meta;
    if (typeof progressToken !== 'string' && typeof progressToken !== 'number') return;
    const operation = this.call.session.view(record);
    const message = describeState(operation);
    if (message === this.#last?.message) return;
    const { done = 0, total } = operation.progress ?? {};
    // MCP's progress must rise each time, though `done` stays put when only the message changes, and falls at a retry.
    const floor = this.#last ? this.#last.progress + SMALLEST_RISE * Math.max(1, this.#last.progress / 1e6) : 0;
    const progress = Math.max(done, floor);
    this.#last = { progress, message };
    const params = { progressToken, progress, total: total && Math.max(total, progress), message, _meta: this.meta };
    yield { method: 'notifications/progress', params };
  }
}
