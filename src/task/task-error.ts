/** A tasks file may import another copy of this package than the one that runs it, so `instanceof` will not do. */
const BRAND = Symbol.for('raincheck.TaskError');
const RETRY_AFTER = Symbol.for('raincheck.retryAfterMs');

export interface TaskErrorOptions extends ErrorOptions {
  /** Use up the task's retries first. */
  retry?: boolean;
}

/** Fails the operation at once. The caller reads both the code and the message. */
export class TaskError extends Error {
  override readonly name: string = 'TaskError';
  readonly retry: boolean;

  constructor(
    readonly code: string,
    message: string,
    options?: TaskErrorOptions,
  ) {
    super(message, options);
    this.retry = options?.retry === true;
    Object.defineProperty(this, BRAND, { value: true });
  }
}

/** For built-in tasks: the attempt is known to have had no effect, so even an at-most-once one may be repeated. */
export class NotBegun extends TaskError {}

export function isTaskError(thrown: unknown): thrown is TaskError {
  return typeof thrown === 'object' && thrown !== null && BRAND in thrown;
}

/** For built-in tasks: a service has asked not to be called again for this long. */
export function withRetryAfter(error: TaskError, ms: number | undefined): TaskError {
  return Object.defineProperty(error, RETRY_AFTER, { value: ms });
}

export function retryAfterIn(error: TaskError): number | undefined {
  return (error as { [RETRY_AFTER]?: number })[RETRY_AFTER];
}
