/** Mistakes in the use of steps. Each fails the operation, whatever the handler catches, since a retry would repeat it. */
import type { AttemptFailure } from '../lifecycle/retries.js';
import { quote, refuseUnknownNames } from '../protocol/suggest.js';
import { TaskError } from '../task/task-error.js';
import { MAX_STEPS, MAX_STORED_BYTES } from './limits.js';

export class Misuse extends Error {
  constructor(
    message: string,
    readonly code: string = 'handler_error',
  ) {
    super(message);
  }

  get failure(): AttemptFailure {
    return { kind: 'error', permanent: true, error: { code: this.code, message: this.message } };
  }
}

export function usedTwice(name: string): Misuse {
  const example = `\`${quote(name).slice(1, -1)} \${index}\``;
  return new Misuse(
    `The step name ${quote(name)} was used twice in one attempt. Add an index, as in ${example}.`,
    'duplicate_step',
  );
}

export function awaitedTwice(name: string): Misuse {
  const cause = `ctx.waitFor(${quote(name)}) was called twice in one attempt, and a signal has one value.`;
  const fix =
    'Call it once and keep its promise, which a loop can race against sleeps, or give each signal its own name.';
  return new Misuse(`${cause} ${fix}`, 'duplicate_step');
}

export function insideStep(name: string, outer: string): Misuse {
  const cause = `Step ${quote(name)} was called inside step ${quote(outer)}, and steps cannot nest.`;
  return new Misuse(`${cause} Move it out, or make ${quote(outer)} a task of its own and run it with ctx.call.`);
}

export function tooManySteps(name: string): Misuse {
  const cause = `Step ${quote(name)} is past the limit of ${MAX_STEPS} steps in one operation.`;
  const fix =
    'Use ctx.map, which is one step, or go on in a new operation with ctx.submit. Names must be the same in every attempt.';
  return new Misuse(`${cause} ${fix}`, 'too_many_steps');
}

export function tooMuchStored(name: string): Misuse {
  const cause = `Step ${quote(name)} takes the operation past its limit of ${MAX_STORED_BYTES / 2 ** 20} MB of stored values.`;
  return new Misuse(`${cause} Store large data with ctx.file, and return the link.`, 'invalid_output');
}

export function cannotWait(what: string): Misuse {
  const cause = `${what} needs the handler to run again, which an at-most-once task never does.`;
  return new Misuse(`${cause} Wait in an at-least-once task, and run this one from there with ctx.call.`);
}

export function checkOptions<Options extends object>(
  step: string,
  options: Options,
  names: (keyof Options & string)[],
): Options {
  const misuse = (message: string): Misuse => new Misuse(`Step ${quote(step)}: ${message}`);
  if (typeof options !== 'object' || options === null)
    throw misuse(`Its options must be an object, as in { ${names[0]}: … }.`);
  refuseUnknownNames(options, names, misuse);
  return options;
}

export function jammed(step: string, task: string, limit: string): TaskError {
  const cause = `Step ${quote(step)} would wait for ever, because its child of task ${quote(task)} needs a place under the ${limit}`;
  return new TaskError(
    'deadlock',
    `${cause}, and every place is held by an operation that waits for such a child. Give the child a task of its own, or use ctx.submit.`,
  );
}
