/** The messages between a worker and its handler processes. They are sent in arrays, to save system calls. */

import type { CompileCache } from '../loader/cache.js';
import type { Revision } from '../output/clean-run.js';
import type { Emitted } from '../output/entries.js';
import type { JournalAnswer, JournalRequest } from '../steps/host.js';
import type { Upstream } from '../task/upstream/tasks.js';
import type { LogLevel } from '../telemetry/log.js';
import type { LogStyle } from '../telemetry/output.js';
import type { StoreAnswer, StoreCall } from './host.js';
import type { GatewayAddress } from './http/connection.js';
import type { Claimed, Ending } from './port.js';

/** Sent as a message, because `ps` would show the store's password in a command line. */
export interface HandlerSetup {
  store: string;
  namespace: string;
  /** Unset where no place for files has been named. */
  files?: string;
  /** Set for a remote worker, whose handlers have neither the store nor the files. */
  gateway?: GatewayAddress;
  upstream?: Upstream;
  maxResultBytes: number;
  maxFileBytes: number;
  logLevel: LogLevel;
  /** For `raincheck/testing`, so that a test knows when a step's retry is due. */
  noJitter?: boolean;
}

export interface ProcessSetup extends HandlerSetup {
  tasksFile: string;
  /** The worker's settings, for a `createRaincheck` inside a handler. */
  settings: object;
  logStyle: LogStyle;
}

/** An event loop was blocked for `ms`. `blocker` is the attempt's key, or 0 if the code belongs to no attempt. */
export interface Blockage {
  blocker: number;
  ms: number;
  /** The heartbeat was not late. The watchdog sampled this code running, and `ms` is the time since its last sample. */
  sampled?: true;
}

/** `key` names the attempt within one worker. */
export type Job = { key: number; storeId: string; traceparent?: string; atMostOnce?: true } & Pick<
  Claimed,
  'id' | 'fence' | 'tenant' | 'task' | 'input' | 'attempt' | 'policy' | 'hasJournal' | 'hasOutput' | 'lineage'
>;

export type StopReason = 'canceled' | 'timeout' | 'lease_lost' | 'shutdown';

export type ToHandlers =
  | { kind: 'setup'; setup: ProcessSetup; compiled: CompileCache }
  | { kind: 'store-answer'; number: number; answer: StoreAnswer }
  | { kind: 'journal-answer'; key: number; number: number; answer: JournalAnswer }
  | { kind: 'run'; job: Job }
  | { kind: 'abort'; key: number; reason: StopReason };

/** The worker answers the last two itself. `flush` is answered once the output and logs so far are stored. */
export type HandlerRequest = JournalRequest | { verb: 'inherit-output' } | { verb: 'flush' };

/** For the attempt's output and logs. These get no answer. */
export type SideReport = { key: number } & (
  | ({ kind: 'emitted' } & Emitted)
  | ({ kind: 'revised' } & Revision)
  | { kind: 'logged'; lines: string[] }
);

export function isSideReport(report: Report): report is SideReport {
  return report.kind === 'emitted' || report.kind === 'revised' || report.kind === 'logged';
}

export type Report =
  | SideReport
  /** The attempt has been given a process, so its timeout runs from now. */
  | { kind: 'started'; key: number }
  /** An at-most-once attempt is about to call its handler. */
  | { kind: 'beginning'; key: number }
  | { kind: 'progress'; key: number; progress: string }
  | { kind: 'journal-request'; key: number; number: number; request: HandlerRequest }
  /** The attempt has stored a step, which has set the operation's `failures` to 0. */
  | { kind: 'stepped'; key: number }
  /** The attempt has started a file, so its folder may need removing. */
  | { kind: 'files'; key: number }
  /** The attempt has taken or released a lock that blocks every writer of the store. */
  | { kind: 'lock'; key: number; held: boolean }
  /** The process has received the abort, so its event loop is not blocked. */
  | { kind: 'aborted'; key: number }
  | { kind: 'ended'; key: number; ending: Ending };

export type FromHandlers =
  | Report
  | { kind: 'ready'; tasks: string[]; hasShutdownHook: boolean }
  | { kind: 'store-call'; number: number; call: StoreCall }
  /** The process is about to exit: why, if it knows, and the task whose code it is running. */
  | { kind: 'dying'; cause?: string; task?: string };

/** Handlers' libraries may use the IPC channel too, so Raincheck's messages go under their own key. */
export interface Envelope<Message> {
  raincheck: Message[];
}

export function unwrap<Message>(envelope: unknown): Message[] {
  return (envelope as Partial<Envelope<Message>> | null)?.raincheck ?? [];
}
