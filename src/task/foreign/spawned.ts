/**
 * Tracks the programs that handlers start through `node:child_process`. As with `command()`, each program of an attempt
 * leads its own session, so that a terminal's Ctrl-C does not reach it and its descendants can be found.
 */
import childProcess, { ChildProcess } from 'node:child_process';
import { syncBuiltinESMExports } from 'node:module';
import { setTimeout as sleep } from 'node:timers/promises';
import { type CurrentAttempt, currentAttempt } from '../current-attempt.js';
import { reaper, SUPERVISED } from './reaper.js';
import { STOP_MS, WatchedGroups } from './watched-groups.js';

/** Windows has no sessions, and would open a console for a detached program. */
export const HAS_SESSIONS: boolean = process.platform !== 'win32';

type Spawn = (this: ChildProcess, options: { detached?: boolean; [SUPERVISED]?: boolean }) => unknown;

const byAttempt = new WeakMap<CurrentAttempt, Set<SpawnedProgram>>();
let tracking = false;
let leadsSession = false;

export class SpawnedProgram {
  readonly #groups: WatchedGroups;
  readonly #exited: Promise<void>;
  #stopping: Promise<void> | undefined;

  /** `owned` holds the programs that the attempt must stop. This one adds and removes itself. */
  constructor(
    readonly child: ChildProcess,
    /** Whether the handler itself asked for `detached`. */
    readonly detached: boolean,
    readonly owned: Set<SpawnedProgram> | undefined,
  ) {
    this.#groups = new WatchedGroups(child.pid as number);
    owned?.add(this);
    // A service that outlives its caller, such as esbuild's, calls `unref`. The attempt then no longer stops it.
    child.unref = () => {
      owned?.delete(this);
      ChildProcess.prototype.unref.call(child);
    };
    this.#exited = new Promise((resolve) => {
      child.on('exit', (code) => {
        if (code !== 0 && !this.#stopping) this.#groups.search();
        // A shell may have left something in the background, which the handler can still use.
        if (!this.#groups.signal(0)) this.#forget();
        resolve();
      });
    });
  }

  stop(): Promise<void> {
    this.#stopping ??= (async () => {
      this.#groups.search().signal('SIGTERM');
      await Promise.race([this.#exited, sleep(STOP_MS, undefined, { ref: false })]);
      this.#groups.search().signal('SIGKILL');
      this.#forget();
    })();
    return this.#stopping;
  }

  #forget(): void {
    this.#groups.forget();
    this.owned?.delete(this);
  }
}

/** The attempt's programs that may still be running. */
export function programsOf(attempt: CurrentAttempt): SpawnedProgram[] {
  return [...(byAttempt.get(attempt) ?? [])];
}

/** After this call, a program that is started during an attempt belongs to that attempt. */
export function trackAttemptsPrograms(): void {
  if (tracking) return;
  tracking = true;
  // Every asynchronous way to start a program ends in this method, however its function was imported.
  const prototype = ChildProcess.prototype as unknown as { spawn: Spawn };
  const { spawn } = prototype;
  prototype.spawn = function (options) {
    const owned = ownedByCurrentAttempt();
    if (options[SUPERVISED] || !(owned || leadsSession)) return spawn.call(this, options);
    reaper.start();
    const detached = options.detached === true;
    const answer = spawn.call(this, owned && HAS_SESSIONS ? { ...options, detached: true } : options);
    if (this.pid !== undefined && (owned || detached)) new SpawnedProgram(this, detached, owned);
    return answer;
  };
}

/** For a handler process, which leads a session: no program that it starts, in any way, outlives it. */
export function trackAllPrograms(): void {
  trackAttemptsPrograms();
  if (!HAS_SESSIONS) return;
  leadsSession = true;
  reaper.watch(process.pid);
  for (const name of ['spawnSync', 'execSync', 'execFileSync'] as const) {
    childProcess[name] = new Proxy(childProcess[name], {
      apply(run, self, values) {
        reaper.start();
        return Reflect.apply(run, self, values);
      },
    }) as never;
  }
  syncBuiltinESMExports();
}

function ownedByCurrentAttempt(): Set<SpawnedProgram> | undefined {
  const attempt = currentAttempt.getStore();
  if (!attempt || attempt.ended) return undefined;
  return byAttempt.get(attempt) ?? byAttempt.set(attempt, new Set()).get(attempt);
}
