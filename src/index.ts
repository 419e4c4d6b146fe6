export type { Authenticate, Credentials, Identity } from './api/access.js';
export type {
  BatchOptions,
  HandlerOptions,
  LibrarySubmitOptions as SubmitOptions,
  ListenOptions,
  MountOptions,
  RaincheckOptions,
  RetryOptions,
  Upload,
  WaitOptions,
  WorkOptions,
} from './app/library-options.js';
export { createRaincheck, type Raincheck } from './app/raincheck.js';
export type { Guarantee } from './lifecycle/policy.js';
export type { ListFilter } from './operations/read/listing.js';
export type { Duration } from './protocol/duration.js';
export type { ErrorCode } from './protocol/errors.js';
export type {
  Attempt,
  BatchOutcome,
  BatchResult,
  FileLink,
  LogLine,
  LogPage,
  Operation,
  OperationError,
  OperationList,
  OutputEvent,
  OutputPage,
  OutputReset,
  OutputValue,
  Progress,
  Schedule,
  ScheduleList,
  Status,
  Step,
  StepList,
  Token,
  TokenRequest,
} from './protocol/wire.js';
export type { TransactionAdapter } from './store/transactions.js';
export type { Context } from './task/context.js';
export * from './task/exports.js';
export type { FileData } from './task/file-data.js';
export type { HttpOptions } from './task/foreign/handlers.js';
export type { CommandOptions } from './task/foreign/run-command.js';
export type { Hooks } from './task/hooks.js';
export type { ByTenant, KeyLimits, Limits, OrderOptions, ScheduleOptions, TaskOptions } from './task/options.js';
export type { ChildOptions, MapOptions, Settled, WaitForOptions } from './task/step-types.js';
export type { Task } from './task/task.js';
export type { TaskErrorOptions } from './task/task-error.js';
