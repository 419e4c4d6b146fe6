import { type Duration, parseWait, waitHint } from '../protocol/duration.js';
import { TaskError } from './task-error.js';

/** A tasks file may import another copy of this package than the one that runs it, so `instanceof` will not do. */
const WAIT = Symbol.for('raincheck.RetryLater');

type Wait = ReturnType<typeof parseWait>;

/** Runs the handler again after a duration or at a time, and costs no retry. Inside a step, only that step runs again. */
export class RetryLater extends Error {
  override readonly name: string = 'RetryLater';

  constructor(when: Duration | Date) {
    super('The work asked to be run again later.');
    const wait = parseWait(when);
    if (!wait) throw new TaskError('handler_error', `RetryLater needs ${waitHint(when)}`);
    Object.defineProperty(this, WAIT, { value: wait });
  }
}

/** Undefined for anything but a `RetryLater`. */
export function waitAskedBy(thrown: unknown): Wait {
  try {
    return (thrown as { [WAIT]?: Wait } | undefined)?.[WAIT];
  } catch {
    // A proxy may throw for any key.
    return undefined;
  }
}
