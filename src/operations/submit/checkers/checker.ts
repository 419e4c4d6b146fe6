import { type ChildProcess, fork } from 'node:child_process';
import { createRequire } from 'node:module';
import { SHUTDOWN_MS } from '../../../task/hooks.js';
import { nodeOptions } from '../../../task/node-flags.js';
import type { CheckerSetup, JobReply, JobRequest } from './job.js';

const DEADLINE_MS = 60_000;
/** An idle process exits after this long, which frees the memory of its largest job. */
const IDLE_MS = 60_000;
const EXIT_MS = 1000;

export type JobEnding = JobReply | { kind: 'too-costly' } | { kind: 'died'; cause: string };

/** The gateway's handle on one checker process, which runs one job at a time. The first job starts the process. */
export class Checker {
  #child: ChildProcess | undefined;
  #exiting: Promise<void> | undefined;
  #timer: NodeJS.Timeout | undefined;
  #onEnding: ((ending: JobEnding) => void) | undefined;

  constructor(
    private readonly setup: CheckerSetup,
    private readonly heapMb: number,
  ) {}

  /** Rejects only if no process can be started. */
  async run(request: JobRequest): Promise<JobEnding> {
    this.#child ??= this.#start();
    // The child is unref'd, so this timer is also what keeps the gateway's process alive during a job.
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.kill({ kind: 'too-costly' }), DEADLINE_MS);
    // A send fails only if the process is gone, which the exit listener handles.
    this.#child.send?.({ request }, () => undefined);
    return new Promise((resolve) => {
      this.#onEnding = resolve;
    });
  }

  kill(ending: JobEnding = { kind: 'died', cause: 'It was stopped.' }): void {
    this.#child?.kill('SIGKILL');
    this.#child = undefined;
    this.#end(ending);
  }

  /** Ends the process. An idle one first runs the tasks file's `onShutdown`, and a busy one is killed. */
  async shutDown(): Promise<void> {
    const child = this.#child;
    if (child?.connected && !this.#onEnding) {
      this.#child = undefined;
      const timer = setTimeout(() => child.kill('SIGKILL'), SHUTDOWN_MS + EXIT_MS);
      this.#exiting = new Promise((resolve) => child.once('exit', resolve)).then(() => clearTimeout(timer));
      child.disconnect();
    }
    this.kill();
    await this.#exiting;
  }

  #end(ending: JobEnding): void {
    clearTimeout(this.#timer);
    if (this.#child) this.#timer = setTimeout(() => void this.shutDown(), IDLE_MS).unref();
    this.#onEnding?.(ending);
    this.#onEnding = undefined;
  }

  #start(): ChildProcess {
    const entry = createRequire(import.meta.url).resolve('#built/app/checker-main.js');
    const { execArgv, env } = nodeOptions();
    const child = fork(entry, [String(process.pid)], {
      env,
      execArgv: [...execArgv, '--expose-gc', `--max-old-space-size=${this.heapMb}`],
      serialization: 'advanced',
      stdio: ['ignore', 'inherit', 'inherit', 'ipc'],
    });
    const onDeath = (ending: JobEnding): void => {
      if (child === this.#child) this.kill(ending);
    };
    child.on('message', (message: { raincheck?: JobReply }) => {
      if (child === this.#child && message?.raincheck) this.#end(message.raincheck);
    });
    child.on('error', ({ message }) => onDeath({ kind: 'died', cause: message }));
    child.on('exit', (code, signal) => {
      // This is how V8 ends a process whose heap is full.
      const isFull = signal === 'SIGABRT' || signal === 'SIGTRAP' || code === 134;
      onDeath(isFull ? { kind: 'too-costly' } : { kind: 'died', cause: `It ended with ${signal ?? code}.` });
    });
    child.send?.({ setup: this.setup }, () => undefined);
    child.unref();
    child.channel?.unref();
    return child;
  }
}
