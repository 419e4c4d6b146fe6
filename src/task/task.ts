import { checkOptions } from './check-options.js';
import type { Context } from './context.js';
import type { AnyTaskOptions, TaskOptions } from './options.js';

/** A tasks file may import another copy of this package than the one that runs it, so `instanceof` will not do. */
const BRAND = Symbol.for('raincheck.Task');

/** A kind of work. `Sent` is what a caller submits, and `Result` what it gets back. */
export interface Task<Name extends string = string, Sent = unknown, Result = unknown> {
  readonly name: Name;
  readonly options: AnyTaskOptions;
  /** Only for types: it is never set. */
  readonly '~types'?: { sent: Sent; result: Result };
}

/** Declares a task. Export it from a tasks file to serve it. */
// biome-ignore lint/suspicious/noExplicitAny: with neither a schema nor an annotation, the input is any JSON.
export function task<const Name extends string, Input = any, Sent = Input, Returned = unknown, Result = Returned>(
  options: TaskOptions<Name, Sent, Input, Returned, Result>,
): Task<Name, Sent, Result> {
  const { name } = options ?? {};
  checkOptions(options);
  return Object.defineProperty({ name, options }, BRAND, { value: true });
}

export function isTask(value: unknown): value is Task {
  return typeof value === 'object' && value !== null && BRAND in value;
}

/** A task of Raincheck's own. Its name must begin with `raincheck.`, which a user's task cannot. */
export function internalTask<Input>(name: string, run: (input: Input, ctx: Context) => unknown): Task {
  return { name, options: { name, run: run as AnyTaskOptions['run'] } };
}

export function isInternal(name: string): boolean {
  return name.startsWith('raincheck.');
}
