/** The events that a run records. `at` is when an event was recorded, and `sent` is when its call was sent. */
import { closeSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Gap, Outcome, Status } from '../../src/protocol/wire.js';
import type { Defer } from '../../test/services/program.js';
import journal from './instrumented/journal.cjs';

export interface Result {
  n: number;
  attempt: number;
  url?: string;
  transacts?: boolean;
}

/** `status` is the HTTP status, or 0 if no answer came. */
interface Call {
  sent: number;
  status: number;
}

interface Run {
  id: string;
  attempt: number;
}

/** An operation's state, as one response reported it. `live` means queued or running, and `gone` means a 404. */
export interface Observed {
  state: Status | 'live' | 'gone';
  attempt?: number;
  /** The attempt whose progress was shown. */
  progressOf?: number;
  result?: Result;
  code?: string;
}

export type Mistake = 'invalid' | 'used key';

interface Shapes {
  /** One try at request `n`. Tries of one request must create one operation. A `bad` request must be refused. */
  submit: Call & { n: number; task: string; id?: string; stream?: string; number?: number; bad?: Mistake };
  action: Call & { verb: 'cancel' | 'retry' | 'delete'; id: string };
  seen: Observed & { id: string; sent: number };
  page: { stream: string; after: number; next: number; outcomes: Outcome<Result>[]; skipped?: Gap[] };
  download: Call & Run & { text: string };

  start: Run & { n: number; worker: number };
  file: Run & { url: string };
  end: Run & { how: 'returned' | 'threw' | 'refused' };

  stall: { pid: number; from: number };
  fault: { name: string; target: string; from: number };
  /** The store's clock jumped forward at some time between `from` and `at`. */
  leap: { from: number };
  /** A gateway or worker ended, though no fault had killed it. */
  died: { name: string; output: string };

  /** An operation that was in the store when the run ended. `n` is set only if no caller received its id. */
  kept: Observed & { id: string; task: string; position?: number; n?: number; handedBack?: number };
  row: Run;
  folder: { name: string };
  /** An operation that did not finish while the key `stuck` was blocked, though it did not belong to that key. */
  starved: { id: string };
}

export type Recorded = { [Type in keyof Shapes]: Shapes[Type] & { type: Type } }[keyof Shapes];
export type Event<Type extends keyof Shapes = keyof Shapes> = Extract<Recorded, { type: Type }> & { at: number };
export type Recorder = (event: Recorded) => void;

export const now: () => number = journal.now;

export function openRecorder(folder: string, defer: Defer): Recorder {
  const { file, record } = journal.openJournal(folder);
  let open = true;
  defer(() => {
    open = false;
    closeSync(file);
  });
  return (event) => open && record(event);
}

/** Returns the events, oldest first. It skips a file's last line if a kill left that line incomplete. */
export function readHistory<Type extends keyof Shapes>(folder: string, only?: Type): Event<Type>[] {
  return readdirSync(folder)
    .filter((name) => name.endsWith('.jsonl'))
    .flatMap((name) => readFileSync(join(folder, name), 'utf8').split('\n').slice(0, -1))
    .filter((line) => !only || line.startsWith(`{"type":"${only}"`))
    .map((line): Event<Type> => JSON.parse(line))
    .sort((a, b) => a.at - b.at);
}
