import { type ChildProcessWithoutNullStreams, type SpawnOptionsWithoutStdio, spawn } from 'node:child_process';
import { once } from 'node:events';
import { reaper, SUPERVISED } from './reaper.js';
import { STOP_MS, WatchedGroups } from './watched-groups.js';

/** How long pipes may stay open after the exit. Only a daemon that got away can be holding them. */
const DRAIN_MS = 250;

export interface Exit {
  code: number | null;
  signal: NodeJS.Signals | null;
}

/** A running program, with all that it starts. None of them outlives it, or this process. */
export class Program {
  readonly exited: Promise<Exit>;
  readonly #groups: WatchedGroups;
  #killing: NodeJS.Timeout | undefined;
  #over = false;

  static async start(program: string, args: readonly string[], options: SpawnOptionsWithoutStdio): Promise<Program> {
    reaper.start();
    const own = { detached: true, windowsHide: true, [SUPERVISED]: true };
    const child = spawn(program, args, { ...options, ...own });
    if (child.pid === undefined) throw (await once(child, 'error'))[0];
    return new Program(child, child.pid);
  }

  private constructor(
    readonly child: ChildProcessWithoutNullStreams,
    leader: number,
  ) {
    this.#groups = new WatchedGroups(leader);
    this.exited = new Promise((resolve) => {
      child.on('exit', (code, signal) => {
        this.#clearUp(code === 0);
        resolve({ code, signal });
      });
    });
  }

  stop(): void {
    if (this.#over || this.#killing) return;
    this.#groups.search().signal('SIGTERM');
    this.#killing = setTimeout(() => this.#groups.search().signal('SIGKILL'), STOP_MS);
  }

  #clearUp(succeeded: boolean): void {
    this.#over = true;
    clearTimeout(this.#killing);
    if (!succeeded || this.#killing) this.#groups.search();
    this.#groups.signal('SIGKILL');
    this.#groups.forget();

    const { stdout, stderr } = this.child;
    const endPipes = (): void => {
      for (const pipe of [stdout, stderr]) pipe.push(null);
    };
    // After one more poll, in case a neighbour has blocked the event loop for all of the wait.
    const draining = setTimeout(() => setImmediate(endPipes), DRAIN_MS);
    this.child.on('close', () => clearTimeout(draining));
  }
}
