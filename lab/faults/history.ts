/** The events that a run records. `at` is when an event was recorded, and `sent` is when its call was sent. */
import { closeSync, createReadStream, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import type { Gap, Outcome, Status } from '../../src/protocol/wire.js';
import type { Defer } from '../../test/services/program.js';
import journal from './instrumented/journal.cjs';

/** Names a request. A child's is `{its parent's}/{step}/{index}`. */
export type RequestName = number | string;

export interface Result {
  n: RequestName;
  attempt: number;
  url?: string;
  transacts?: boolean;
  /** What a clean run emits. */
  output?: string[];
  /** The hash of the upload, as the handler read it. */
  digest?: string;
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

export interface Submitted {
  n: RequestName;
  task: string;
  tenant: string;
  id?: string;
  stream?: string;
  number?: number;
  /** The request must be refused. */
  bad?: Mistake;
  /** Its key under `perKey`. */
  gate?: string;
  /** The hash of its upload. */
  digest?: string;
  callsBack?: boolean;
  /** It was published to the broker, and `202` stands for the broker's confirm. */
  published?: boolean;
}

/** What a parent, or a batch's results, said of one child. */
export interface ChildOutcome {
  status: Status;
  result?: Result;
  code?: string;
}

interface Shapes {
  /** One try at request `n`. Tries of one request must create one operation. */
  submit: Call & Submitted;
  action: Call & { verb: 'cancel' | 'retry' | 'delete'; id: string };
  seen: Observed & { id: string; sent: number };
  page: { stream: string; after: number; next: number; outcomes: Outcome<Result>[]; skipped?: Gap[] };
  download: Call & Run & { step?: string; text: string };
  /** The last try at sending a signal. */
  signal: Call & { id: string; value: string };
  /** What a reader of output held at last. Unless `done`, it was never told that the operation had ended. */
  read: { id: string; values: string[]; done: boolean };
  /** A gateway answered 500. */
  internal: { call: string; text: string };
  /** A call about an operation, made with another tenant's key or another operation's token. */
  peek: { id: string; route: string; status: number };
  listed: { tenant: string; ids: string[] };
  /** `signedFor` is the tenant whose secret verified the call. One that was not `taken` got a 500. */
  hook: { id: string; state: Status; call: string; signedFor?: string; taken: boolean };
  /** An outcome from the broker. */
  message: { id: string; state: Status; stream?: string; position?: number };

  /** `worker` and `pid` are the process ids of the worker and of the handler. `version` is that of the code. */
  start: Run & { n: RequestName; tenant: string; worker: number; pid: number; version?: number };
  file: Run & { url: string; step?: string };
  /** A step's function began. Its value is the number of the attempt. */
  step: Run & { name: string; transacts?: boolean };
  /** One of the calls of `ctx` resolved. */
  given: Run & { name: string } & (
      | { kind: 'step' | 'sleep'; value: number }
      | { kind: 'signal' | 'race' | 'submit'; value: string | null; timeoutMs?: number }
      | { kind: 'children'; value: ChildOutcome[] }
      | { kind: 'failure'; value: string }
    );
  /** The request `of` is about to start children. `endless` ones can only be canceled. */
  spawn: { of: RequestName; name: string; task: string; count: number; awaited: boolean; endless?: boolean };
  /** A handler is about to end its own process. */
  crash: { id: string; pid: number };
  /** The signal of a step that only an abort can end. */
  aborted: Run;
  ticked: { id: string };
  end: Run & { how: 'returned' | 'threw' | 'refused' };

  stall: { pid: number; from: number };
  /** `recoveryMs` is measured only for a fault that ran alone. */
  fault: { name: string; target: string; from: number; recoveryMs?: number };
  /** The store's clock jumped forward at some time between `from` and `at`. */
  leap: { from: number };
  /** The store's clock jumped back. */
  setback: object;
  /** A gateway or worker ended, though no fault had killed it. */
  died: { name: string; output: string };

  /** An operation that was in the store when the run ended. `n` is set only if no caller received its id. */
  kept: Observed & { id: string; task: string; position?: number; n?: RequestName; handedBack?: number };
  /** A schedule's operation that was in the store when the run ended. `createdAt` is by the store's clock. */
  tick: { id: string; schedule: string; createdAt: number };
  /** A transaction's row. For a step's, `id` is `{operation}/{step}`. */
  row: Run;
  folder: { name: string };
  /** An operation that did not finish while a key and a tenant were stuck, though it belonged to neither. */
  starved: { id: string };
  /** What the checker may expect of this run. */
  setup: { publishesOutcomes: boolean; schedules: string[] };
}

export type Recorded = { [Type in keyof Shapes]: Shapes[Type] & { type: Type } }[keyof Shapes];
export type Event<Type extends keyof Shapes = keyof Shapes> = Extract<Recorded, { type: Type }> & { at: number };
export type Recorder = (event: Recorded) => void;

const WHOLE = /"at":[\d.]+\}$/;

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

/** Returns the events, oldest first. It skips a line that a kill left incomplete. */
export async function readHistory<Type extends keyof Shapes>(folder: string, only?: Type): Promise<Event<Type>[]> {
  const events: Event<Type>[] = [];
  for (const name of readdirSync(folder).filter((each) => each.endsWith('.jsonl'))) {
    for await (const line of createInterface(createReadStream(join(folder, name)))) {
      if (WHOLE.test(line) && (!only || line.startsWith(`{"type":"${only}"`))) events.push(JSON.parse(line));
    }
  }
  return events.sort((a, b) => a.at - b.at);
}
