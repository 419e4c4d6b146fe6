import { type ChildProcessWithoutNullStreams, type SpawnOptionsWithoutStdio, spawn } from 'node:child_process';
import { once } from 'node:events';
import { reaper, SUPERVISED } from './reaper.js';
import { STOP_MS, WatchedGroups } from './watched-groups.js';

/** How long pipes may stay open after the exit. Only an escaped daemon can still be holding them. */
const DRAIN_MS = 250;

export interface Exit {
  code: number | null;
  signal: NodeJS.Signals | null;
}

/** A running program and its descendants. None of them outlives the program or this process. */
export class Program {
  readonly exited: Promise<Exit>;
  readonly #groups: WatchedGroups;
  #killTimer: NodeJS.Timeout | undefined;
  #hasExited = false;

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
        this.#cleanUp(code === 0);
        resolve({ code, signal });
      });
    });
  }

  stop(): void {
    if (this.#hasExited || this.#killTimer) return;
    this.#groups.search().signal('SIGTERM');
    this.#killTimer = setTimeout(() => this.#groups.search().signal('SIGKILL'), STOP_MS);
  }

  #cleanUp(succeeded: boolean): void {
    this.#hasExited = true;
    clearTimeout(this.#killTimer);
    if (!succeeded || this.#killTimer) this.#groups.search();
    this.#groups.signal('SIGKILL');
    this.#groups.forget();

    const { stdout, stderr } = this.child;
    const endPipes = (): void => {
      for (const pipe of [stdout, stderr]) pipe.push(null);
    };
    // `setImmediate` allows one more read, in case another handler blocked the event loop for the whole wait.
    const draining = setTimeout(() => setImmediate(endPipes), DRAIN_MS);
    this.child.on('close', () => clearTimeout(draining));
  }
}
