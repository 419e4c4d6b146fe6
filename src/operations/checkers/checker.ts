import { type ChildProcess, fork } from 'node:child_process';
import { createRequire } from 'node:module';
import type { CheckerSetup, JobReply, JobRequest } from './job.js';

const DEADLINE_MS = 60_000;
/** An idle process ends, and so gives back the memory of its largest job. */
const IDLE_MS = 60_000;

export type Ending = JobReply | { kind: 'too-costly' } | { kind: 'died'; cause: string };

/** The gateway's end of one checker process, which does one job at a time. It is started by the first. */
export class Checker {
  #child: ChildProcess | undefined;
  #timer: NodeJS.Timeout | undefined;
  #onEnding: ((ending: Ending) => void) | undefined;

  constructor(
    private readonly setup: CheckerSetup,
    private readonly heapMb: number,
  ) {}

  /** Rejects only if no process can be started. */
  async run(request: JobRequest): Promise<Ending> {
    this.#child ??= this.#start();
    // While it runs, this timer is also what keeps our process alive.
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.stop({ kind: 'too-costly' }), DEADLINE_MS);
    // A send fails only if the process is gone, and its exit deals with that.
    this.#child.send?.({ request }, () => undefined);
    return new Promise((resolve) => {
      this.#onEnding = resolve;
    });
  }

  stop(ending: Ending = { kind: 'died', cause: 'It was stopped.' }): void {
    this.#child?.kill('SIGKILL');
    this.#child = undefined;
    this.#end(ending);
  }

  #end(ending: Ending): void {
    clearTimeout(this.#timer);
    if (this.#child) this.#timer = setTimeout(() => this.stop(), IDLE_MS).unref();
    this.#onEnding?.(ending);
    this.#onEnding = undefined;
  }

  #start(): ChildProcess {
    const entry = createRequire(import.meta.url).resolve('#built/app/checker-main.js');
    const child = fork(entry, [String(process.pid)], {
      execArgv: [...inheritedFlags(), '--expose-gc', `--max-old-space-size=${this.heapMb}`],
      serialization: 'advanced',
      stdio: ['ignore', 'inherit', 'inherit', 'ipc'],
    });
    const onDeath = (ending: Ending): void => {
      if (child === this.#child) this.stop(ending);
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

/** A second inspector would fight the first for its port. With a script given by `-e`, the child would run that. */
function inheritedFlags(): string[] {
  const isScript = (flag = ''): boolean => /^(-e|-p|--eval|--print|--input-type)$/.test(flag);
  return process.execArgv.filter(
    (flag, at, all) => !/^--(inspect|eval=|input-type=)/.test(flag) && !isScript(flag) && !isScript(all[at - 1]),
  );
}
