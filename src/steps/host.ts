/** What a replay needs of the attempt that it runs in. Everything that crosses `ask` is plain data. */
import type { FileAddress, StoredFile } from '../files/layout.js';
import type { Policy } from '../lifecycle/policy.js';
import type { AttemptFailure } from '../lifecycle/retries.js';
import type { Inherited } from '../output/clean-run.js';
import type { SideQuery } from '../output/side-access.js';
import type { OperationError, Progress } from '../protocol/wire.js';
import type { Append, Appended, Group, JournalPage, NewEntry, SideJournal } from '../store/journal.js';
import type { Suspension } from '../store/writes.js';
import type { CheckedInput } from '../task/check-input.js';
import type { AnyTaskOptions } from '../task/options.js';
import type { Span } from '../telemetry/tracing.js';

/** A child whose input the handler's process has checked. */
export interface CheckedChild extends Pick<CheckedInput, 'orderKey' | 'limitKey' | 'tags'> {
  id: string;
  /** In its stored form. */
  input: string;
}

export interface ChildrenRequest {
  task: string;
  children: CheckedChild[];
  /** See `keyingOptions`. A gateway compares them with those of its own definition of the task. */
  keyedBy?: string[];
  /** A child that exists, and has failed or was canceled, is retried. */
  isRetry?: boolean;
  priority?: number;
  delayMs?: number;
  /** When they start, on the store's clock. */
  at?: number;
  traceparent?: string;
  lineage?: string;
  group?: Group;
}

export type JournalWrite = Pick<Append, 'entries' | 'keepsFiles' | 'resetsFailures'> & { children?: ChildrenRequest };

export type JournalRequest =
  | { verb: 'read'; after: number }
  | ({ verb: 'append' } & JournalWrite)
  | ({ verb: 'locate' } & FileAddress)
  | { verb: 'read-side'; journal: SideJournal; query: SideQuery }
  | { verb: 'append-side'; journal: SideJournal; entries: NewEntry[] };

export interface LocatedFile {
  key: string;
  size: number;
}

/** An outage gets no answer, since the worker keeps asking. `refused` is for a request that can never succeed. */
export type JournalAnswer =
  | ({ kind: 'page' } & JournalPage)
  | Exclude<Appended, { kind: 'unavailable' }>
  | { kind: 'located'; file?: LocatedFile }
  | ({ kind: 'inherited' } & Inherited)
  | { kind: 'flushed' }
  /** Nothing was written, because the children could never start. */
  | { kind: 'deadlock'; limit: string }
  | { kind: 'refused'; cause: string };

/** `inMs` is the time left until `wakeAt`. */
export type Suspended = Suspension & { inMs?: number };

export interface ReplayHost {
  readonly id: string;
  readonly fence: string;
  readonly tenant: string;
  readonly task: AnyTaskOptions;
  /** As the task's schema gave it. */
  readonly input: unknown;
  readonly policy: Policy;
  readonly hasJournal: boolean;
  readonly lineage: string | undefined;
  readonly span: Span | undefined;
  readonly maxInputBytes: number;
  /** The files that the attempt has made so far. */
  readonly files: readonly StoredFile[];
  /** The attempt has been told to stop. */
  readonly stopped: boolean;
  readonly ended: boolean;
  readonly tasks: ReadonlyMap<string, { options: AnyTaskOptions }>;
  /** From 0 to 1. */
  jitter(): number;
  ask(request: JournalRequest): Promise<JournalAnswer>;
  /** The attempt's latest progress, as JSON text. */
  lastProgress(): string | undefined;
  progress(progress: Progress): void;
  /** Called once, when the attempt first stores something that takes the operation forward. */
  stepped(): void;
  stepFailed(name: string, error: OperationError, retryInMs: number): void;
  /** The handler is about to be given the stored outcome of this `ctx.step`. */
  stepGiven(name: string): void;
  /** A try of this step has ended with no outcome, so its output is withdrawn. */
  tryAbandoned(name: string): void;
  /** Aborts `ctx.signal`, for the steps that the handler has left running. */
  abortSignal(): void;
  /** Ends the attempt, and leaves its handler behind. */
  leave(ending: Suspended | AttemptFailure): void;
  /** The handler went on after it had been suspended. With `lingerMs`, the operation must be woken. */
  wentOn(how: string, lingerMs: number | undefined): void;
}
