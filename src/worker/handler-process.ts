import { type ChildProcess, fork, type StdioOptions } from 'node:child_process';
import { createRequire } from 'node:module';
import type { Socket } from 'node:net';
import { createInterface } from 'node:readline';
import { compileCache } from '../loader/cache.js';
import { BusyMap } from '../protocol/busy-map.js';
import { signalGroups } from '../task/foreign/process-tree.js';
import { SUPERVISED } from '../task/foreign/reaper.js';
import { HAS_SESSIONS } from '../task/foreign/spawned.js';
import { youngGenerationFlags } from '../task/heap-growth.js';
import { SHUTDOWN_MS } from '../task/hooks.js';
import { debuggableOptions } from '../task/node-flags.js';
import { queueOf, STREAMS } from '../telemetry/output.js';
import { LineBuffer } from '../telemetry/output-queue.js';
import { WATCHDOG_FD } from './child/watchdog-memory.js';
import type { Group } from './groups.js';
import type { CallStore } from './host.js';
import {
  type Blockage,
  type Envelope,
  type FromHandlers,
  type Job,
  type ProcessSetup,
  type Report,
  type ToHandlers,
  unwrap,
} from './messages.js';

/** How long a process has to run its exit hooks and exit, after `shutDown`. */
const EXIT_MS = 2000;

interface ProcessListener {
  ready(process: HandlerProcess): void;
  report(process: HandlerProcess, report: Report): void;
  blocked(process: HandlerProcess, blockage: Blockage): void;
  /** Called once, after all of the process's reports. */
  exit(process: HandlerProcess, cause: string): void;
  callStore: CallStore;
}

/** The worker's handle on one handler process. */
export class HandlerProcess {
  /** The attempts that it is running, by their keys. */
  readonly jobs: BusyMap<number, Job> = new BusyMap();
  /** The keys of attempts that would not stop. The process is killed once its other attempts have ended. */
  readonly pendingKills: Set<number> = new Set();
  readonly exited: Promise<void>;
  state: 'starting' | 'ready' | 'ending' = 'starting';
  /** Unset while it is a spare. */
  group: Group | undefined;
  /** A retired process takes no new work, and is shut down once it is idle. */
  retired = false;
  /** The names of the tasks that it found in the tasks file. */
  tasks: ReadonlySet<string> = new Set();
  idleSince = 0;
  everReady = false;
  exitRequested = false;
  /** The task whose code it was running when it exited. */
  lastTask: string | undefined;
  readonly #child: ChildProcess;
  readonly #outbox: ToHandlers[] = [];
  /** At-most-once attempts for which it has not yet sent a `beginning` report. */
  readonly #notBegun = new Set<number>();
  #exitMs = 0;
  #readAllMessages = false;
  #cause: string | undefined;

  constructor(setup: ProcessSetup, listener: ProcessListener) {
    const entry = createRequire(import.meta.url).resolve('#built/worker/child/main.js');
    const { release, ...forNode } = debuggableOptions();
    forNode.execArgv.unshift(...youngGenerationFlags());
    const stdio: StdioOptions = ['ignore', 'pipe', 'pipe', 'ipc', 'pipe'];
    // It gets its own session, so that a terminal's Ctrl-C does not reach the programs that it starts.
    const options = { ...forNode, stdio, detached: HAS_SESSIONS, [SUPERVISED]: true };
    this.#child = fork(entry, [String(process.pid)], options);
    this.#child.on('message', (envelope) => {
      for (const message of unwrap<FromHandlers>(envelope)) this.#onMessage(message, listener);
    });
    this.#child.on('disconnect', () => {
      this.#readAllMessages = !this.exitRequested;
    });
    // It has no pipes if we are out of file descriptors.
    const pipes = (this.#child.stdio ?? []) as (Socket | null)[];
    for (const [index, name] of STREAMS.entries()) {
      const lines = new LineBuffer((whole) => queueOf(name).write(whole));
      const pipe = pipes[index + 1]?.on('error', () => undefined);
      pipe?.on('data', (chunk: Buffer) => lines.write(chunk)).on('close', () => lines.end());
    }
    const watchdog = pipes[WATCHDOG_FD];
    if (watchdog) {
      createInterface({ input: watchdog })
        .on('line', (line) => this.state === 'ready' && listener.blocked(this, JSON.parse(line) as Blockage))
        .on('error', () => undefined);
    }
    this.exited = this.#exit().then((cause) => {
      this.state = 'ending';
      release();
      for (const pipe of pipes) pipe?.unref();
      listener.exit(this, this.#cause ?? cause);
    });
    this.send({ kind: 'setup', setup, compiled: compileCache });
  }

  get pid(): number | undefined {
    return this.#child.pid;
  }

  get killedFromOutside(): boolean {
    return this.#child.signalCode === 'SIGKILL' && this.#cause === undefined;
  }

  mustLoadWithin(ms: number): void {
    const cause = `It was still loading the tasks file after ${Math.round(ms / 1000)}s. See what its top level waits for.`;
    const timer = setTimeout(() => this.state === 'starting' && this.kill(cause), ms).unref();
    void this.exited.then(() => clearTimeout(timer));
  }

  takes(task: string): boolean {
    return this.state === 'ready' && !this.retired && this.tasks.has(task);
  }

  /** A process reports before it begins, so if all its messages were read and none said so, the handler never ran. */
  neverBegan(key: number): boolean {
    return this.#readAllMessages && this.#notBegun.has(key);
  }

  run(job: Job): void {
    this.jobs.set(job.key, job);
    if (job.atMostOnce) this.#notBegun.add(job.key);
    this.send({ kind: 'run', job });
  }

  send(message: ToHandlers): void {
    if (this.#outbox.push(message) > 1) return;
    queueMicrotask(() => {
      const envelope: Envelope<ToHandlers> = { raincheck: this.#outbox.splice(0) };
      // A send fails only if the process is gone, which the exit listener handles.
      if (this.#child.connected) this.#child.send(envelope, () => undefined);
    });
  }

  kill(cause: string): void {
    this.#cause ??= cause;
    this.state = 'ending';
    this.#child.kill('SIGKILL');
  }

  /** Asks a process that has nothing left to run to exit, and kills it if it does not. */
  shutDown(): Promise<void> {
    this.state = 'ending';
    this.exitRequested = true;
    if (this.#child.connected) this.#child.disconnect();
    const timer = setTimeout(() => this.kill('It did not exit when asked.'), this.#exitMs);
    return this.exited.finally(() => clearTimeout(timer));
  }

  #exit(): Promise<string> {
    return new Promise((resolve) => {
      this.#child.on('error', (error) => this.pid === undefined && resolve(error.message));
      this.#child.on('close', (code, signal) => resolve(describeExit(code, signal)));
      // Listen for 'exit' too, because 'close' also waits for any program that has inherited a pipe.
      this.#child.on('exit', (code, signal) => {
        this.state = 'ending';
        // Kill the whole group, since the reaper does not know of programs that a thread or an addon started.
        if (HAS_SESSIONS) signalGroups([this.pid as number], 'SIGKILL');
        const timer = setTimeout(resolve, 100, describeExit(code, signal));
        this.#child.on('close', () => clearTimeout(timer));
      });
    });
  }

  #onMessage(message: FromHandlers, listener: ProcessListener): void {
    switch (message.kind) {
      case 'ready':
        if (this.state !== 'starting') return;
        this.state = 'ready';
        this.everReady = true;
        this.#exitMs = EXIT_MS + (message.hasShutdownHook ? SHUTDOWN_MS : 0);
        this.tasks = new Set(message.tasks);
        listener.ready(this);
        return;
      case 'dying':
        this.#cause ??= message.cause;
        this.lastTask = message.task;
        this.state = 'ending';
        return;
      case 'store-call':
        void listener
          .callStore(message.call)
          .then((answer) => this.send({ kind: 'store-answer', number: message.number, answer }));
        return;
      case 'beginning':
        this.#notBegun.delete(message.key);
        return;
      case 'ended':
        this.jobs.delete(message.key);
        if (this.jobs.size === 0) this.idleSince = performance.now();
    }
    listener.report(this, message);
  }
}

function describeExit(code: number | null, signal: string | null): string {
  if (!signal) return `The process exited with code ${code}.`;
  const likely = signal === 'SIGABRT' || signal === 'SIGKILL' ? ' It may have run out of memory.' : '';
  return `The process was ended by ${signal}.${likely}`;
}
