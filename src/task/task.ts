import type { StandardSchemaV1 } from '@standard-schema/spec';
import { checkOptions } from './check-options.js';
import type { Context } from './context.js';
import type { AnyTaskOptions, SignalSchemas, TaskOptions, UploadLinks, UploadOptions } from './options.js';

/** A tasks file may import another copy of this package than the one that runs it, so `instanceof` will not do. */
const BRAND = Symbol.for('raincheck.Task');

/** A kind of work. `Sent` is what a caller submits, `Result` what it gets back, and `Signals` what it may send. */
export interface Task<
  Name extends string = string,
  Sent = unknown,
  Result = unknown,
  Signals = unknown,
  Uploads = unknown,
> {
  readonly name: Name;
  readonly options: AnyTaskOptions;
  /** Only for types: it is never set. */
  readonly '~types'?: { sent: Sent; result: Result; signals: Signals; uploads: Uploads };
}

/** Declares a task. Export it from a tasks file to serve it. */
export function task<
  const Name extends string,
  // biome-ignore lint/suspicious/noExplicitAny: with neither a schema nor an annotation, the input is any JSON.
  Input = any,
  Sent = Input,
  Returned = unknown,
  Result = Returned,
  Schemas extends SignalSchemas = Record<never, never>,
  const Uploads extends UploadOptions = Record<never, never>,
>(
  options: TaskOptions<Name, Sent, Input, Returned, Result, Schemas, Uploads>,
): Task<
  Name,
  Sent,
  Result,
  { [Signal in keyof Schemas]: StandardSchemaV1.InferInput<Schemas[Signal]> },
  UploadLinks<Uploads>
> {
  const { name } = options ?? {};
  checkOptions(options);
  return Object.defineProperty({ name, options }, BRAND, { value: true });
}

export function isTask(value: unknown): value is Task {
  return typeof value === 'object' && value !== null && BRAND in value;
}

/** A task of Raincheck's own. Its name must begin with `raincheck.`, which a user's task cannot. */
export function builtInTask<Input>(name: string, run: (input: Input, ctx: Context) => unknown): Task {
  return { name, options: { name, run: run as AnyTaskOptions['run'] } };
}

export function isBuiltIn(name: string): boolean {
  return name.startsWith('raincheck.');
}
