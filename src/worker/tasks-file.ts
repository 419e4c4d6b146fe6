/** Tracks what new handler processes find in the tasks file, which may have changed since the worker read it. */
import type { Log } from '../telemetry/log.js';

const FIRST_RETRY_MS = 1000;
const MAX_RETRY_MS = 10_000;

export class TasksFile {
  /** The worker's tasks that the latest process did not find. */
  missing: ReadonlySet<string> = new Set();
  /** Why the latest process could not start. */
  #failure: string | undefined;
  #retry: NodeJS.Timeout | undefined;
  #retryMs = FIRST_RETRY_MS;

  constructor(
    private readonly path: string,
    private readonly served: string[],
    private readonly log: Log,
    private readonly onRetry: () => void,
  ) {}

  get broken(): boolean {
    return this.#failure !== undefined;
  }

  /** The file is broken or lacks a task, and it is time for a new process to load it again. */
  get dueForRetry(): boolean {
    return (this.broken || this.missing.size > 0) && !this.#retry;
  }

  loaded(found: ReadonlySet<string>): void {
    const missing = this.served.filter((task) => !found.has(task));
    const changed = this.broken || missing.join() !== [...this.missing].join();
    this.#failure = undefined;
    this.missing = new Set(missing);
    if (missing.length > 0) this.#retryLater();
    else this.#retryMs = FIRST_RETRY_MS;
    if (!changed) return;
    if (missing.length === 0) {
      this.log.info({ file: this.path }, 'Handler processes start again, and have every task.');
      return;
    }
    const names = missing.map((task) => `"${task}"`).join(', ');
    this.log.error(
      { file: this.path, tasks: missing },
      `The tasks file has changed, and no longer exports ${names}. This worker leaves those operations in the queue. Restore the file, or restart the worker.`,
    );
  }

  failed(detail: string): void {
    this.#retryLater();
    if (detail === this.#failure) return;
    this.#failure = detail;
    this.log.error(
      { file: this.path, detail },
      'A handler process could not start. This worker leaves what it cannot run in the queue, and keeps trying. If the tasks file has changed, mend or restore it.',
    );
  }

  close(): void {
    clearTimeout(this.#retry);
  }

  #retryLater(): void {
    this.#retry ??= setTimeout(() => {
      this.#retry = undefined;
      this.#retryMs = Math.min(MAX_RETRY_MS, this.#retryMs * 2);
      this.onRetry();
    }, this.#retryMs);
  }
}
