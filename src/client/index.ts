/** `raincheck/client`: for Node and browsers, on `fetch` alone. */
import { Client } from './client.js';
import type { ConnectionOptions } from './connection.js';
import type { AnyTasks } from './task-types.js';

export { type ErrorCode, OperationFailed, RaincheckError } from '../protocol/errors.js';
export type {
  Attempt,
  BatchOutcome,
  BatchResult,
  FileLink,
  Gap,
  LogLine,
  LogPage,
  Operation,
  OperationError,
  Outcome,
  OutputEvent,
  Progress,
  Schedule,
  Status,
  Step,
  Token,
} from '../protocol/wire.js';
export type { BatchHandle } from './batch-handle.js';
export type { Client, RunOptions, Sender, StreamOptions } from './client.js';
export { type ConnectionOptions as ClientOptions, UncertainError } from './connection.js';
export type { Handle, ResultOptions } from './handle.js';
export type { Upload } from './multipart.js';
export type {
  ListFilter,
  OutputOptions,
  PageOptions,
  RetryOptions,
  SubmitOptions,
  TokenOptions,
} from './rest-client.js';

/** Give it the type of your tasks file, and names, inputs, uploads, results and signals are checked. */
export function createClient<Tasks = AnyTasks>(options: ConnectionOptions): Client<Tasks> {
  return new Client(options);
}
