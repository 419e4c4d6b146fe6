import { createRequire } from 'node:module';
import { Worker } from 'node:worker_threads';
import { RaincheckError, SetupError } from '../../protocol/errors.js';
import type { Hint } from '../store.js';
import { decodeWritten, encodeWrite } from './write-messages.js';
import type { WriteReply, WriteRequest } from './writer.js';

export interface ThreadData {
  path: string;
  namespace: string;
  /** One shared cell: how many requests the thread has started on. */
  started: BigInt64Array;
}

/** A `write` and its reply cross as text: see `write-messages.ts`. */
export type ToThread = { request: WriteRequest | string; deadline: number; now?: number } | 'close';

export type FromThread =
  | { kind: 'reply'; reply?: WriteReply | string }
  | { kind: 'failure'; type: 'setup' | 'unavailable' | 'fault'; message: string }
  | { kind: 'hints'; hints: Hint[] };

/** A clock that every thread shares, and that never jumps. */
export function monotonicMs(): number {
  return Number(process.hrtime.bigint()) / 1e6;
}

interface Caller {
  resolve(reply: WriteReply): void;
  reject(error: Error): void;
}

/** The event loop's end of the writer thread, which answers in the order asked. */
export class ThreadLink {
  /** Resolves once the file is open and migrated. */
  readonly opened: Promise<unknown>;
  readonly #thread: Worker;
  readonly #callers: Caller[] = [];
  readonly #exited: Promise<void>;
  readonly #started = new BigInt64Array(new SharedArrayBuffer(8));
  #asked = 0n;
  #closed = false;

  constructor(path: string, namespace: string, onHint: (hint: Hint) => void) {
    const entry = createRequire(import.meta.url).resolve('#built/store/sqlite/writer-thread.js');
    const workerData: ThreadData = { path, namespace, started: this.#started };
    this.#thread = new Worker(entry, { workerData, execArgv: [], resourceLimits: { maxYoungGenerationSizeMb: 12 } });
    this.#exited = new Promise((resolve) => this.#thread.once('exit', () => resolve()));
    this.opened = new Promise((resolve, reject) => this.#callers.push({ resolve, reject }));
    this.#thread.on('message', (message: FromThread) => {
      if (message.kind === 'hints') for (const hint of message.hints) onHint(hint);
      else if (message.kind === 'reply') this.#callers.shift()?.resolve(decodeReply(message.reply));
      else this.#callers.shift()?.reject(revive(message));
    });
  }

  ask(request: WriteRequest, patienceMs: number, now: number | undefined): Promise<WriteReply> {
    if (this.#closed) return Promise.reject(new RaincheckError('unavailable', 'The store has been closed.'));
    return new Promise((resolve, reject) => {
      const deadline = monotonicMs() + patienceMs;
      this.#thread.postMessage({
        request: request.verb === 'write' ? encodeWrite(request.write) : request,
        deadline,
        now,
      } satisfies ToThread);
      const ticket = ++this.#asked;
      if (this.#callers.length > 0) this.#rejectIfNotStarted(ticket, deadline, reject);
      this.#callers.push({ resolve: resolve as Caller['resolve'], reject });
    });
  }

  /**
   * The thread cannot refuse a request that waits behind a stuck one, so this does. That is safe because the thread
   * counts a request before it checks the deadline, and so will drop one that is overdue and not yet counted.
   */
  #rejectIfNotStarted(ticket: bigint, deadline: number, reject: Caller['reject']): void {
    const check = (): void => {
      const leftMs = deadline - monotonicMs();
      if (Atomics.load(this.#started, 0) >= ticket) return;
      if (leftMs >= 0) setTimeout(check, Math.ceil(leftMs) + 1).unref();
      else reject(new RaincheckError('unavailable', 'The SQLite store is locked, or its disk is stalled. Try again.'));
    };
    check();
  }

  /** Requests that were sent earlier are still answered. */
  close(): Promise<void> {
    if (!this.#closed) this.#thread.postMessage('close' satisfies ToThread);
    this.#closed = true;
    return this.#exited;
  }
}

function decodeReply(reply: WriteReply | string): WriteReply {
  return typeof reply === 'string' ? decodeWritten(reply) : reply;
}

function revive({ type, message }: Extract<FromThread, { kind: 'failure' }>): Error {
  if (type === 'setup') return new SetupError(message);
  return type === 'unavailable' ? new RaincheckError('unavailable', message) : new Error(message);
}
