/** What a run records. Each event has `at`, when it was recorded, and a call also has `sent`. */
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

/** An operation's state, as one answer gave it. `live` is queued or running, and `gone` a 404. */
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
  /** One try at request `n`. All its tries are one operation. A `bad` request has to be refused. */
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
  /** The store's clock went forward, at some moment since `from`. */
  leap: { from: number };
  /** A gateway or worker ended, though no fault had killed it. */
  died: { name: string; output: string };

  /** An operation that the store held at the end. `n` is looked up only for an id that no caller was given. */
  kept: Observed & { id: string; task: string; position?: number; n?: number; handedBack?: number };
  row: Run;
  folder: { name: string };
  /** Work that would not end while the stuck key was stuck. */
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

/** Oldest first. A kill can cut a file's last line short, and then its process did nothing more. */
export function readHistory<Type extends keyof Shapes>(folder: string, only?: Type): Event<Type>[] {
  return readdirSync(folder)
    .filter((name) => name.endsWith('.jsonl'))
    .flatMap((name) => readFileSync(join(folder, name), 'utf8').split('\n').slice(0, -1))
    .filter((line) => !only || line.startsWith(`{"type":"${only}"`))
    .map((line): Event<Type> => JSON.parse(line))
    .sort((a, b) => a.at - b.at);
}
