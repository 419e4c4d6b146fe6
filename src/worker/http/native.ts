/**
 * What Raincheck's own worker adds to the worker protocol: its port's calls, as they are. A gateway and a worker of
 * different releases must agree on these, so a change that an older one would misread needs a new `NATIVE_VERSION`.
 */
import type { History } from '../../lifecycle/retries.js';
import type { WorkAnswer, WorkRequest } from '../../protocol/work.js';
import type { JournalAnswer, JournalRequest } from '../../steps/host.js';
import type { Claimed, Ending, Release, Settled } from '../port.js';

export const NATIVE_VERSION = 2;

export interface NativeSettle {
  verb: 'settle';
  task: string;
  ending: Exclude<Ending, { kind: 'committed' }> | Release;
  /** Unset for a success. */
  history?: History;
  hasFiles?: boolean;
  ranMs: number;
}

export type NativeCall = { id: string; fence: string } & (
  | { verb: 'journal'; request: JournalRequest; gates?: Claimed['gates'] }
  | NativeSettle
  | { verb: 'linger'; ms: number }
);

export type NativeAnswer = Settled | JournalAnswer | 'again';

export interface NativeWork {
  version: number;
  calls?: NativeCall[];
  /** What the claim is for, if not simply all of the worker's tasks. */
  tasks?: { name: string; limit?: number }[];
  /** The tasks whose schema the worker runs itself. The gateway runs its own for the others. */
  checksInput: string[];
  checksOutput: string[];
}

export interface NativeRequest extends WorkRequest {
  native?: NativeWork;
}

export interface NativeWorkAnswer extends WorkAnswer {
  /** `heldMs` is how long the gateway had held the request before the leases began. `promptTasks` are not to be claimed ahead. */
  native?: { answers: NativeAnswer[]; claimed: Claimed[]; heldMs: number; promptTasks: string[] };
}
