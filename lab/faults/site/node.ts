/** A gateway or a worker, which is started again whenever it ends, as a service manager would. */
import { type ChildProcess, spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { appendFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Recorder } from '../history.js';
import type { Clock } from './clock.js';
import type { TcpProxy } from './proxy.js';

const RESTART_MS = 300;
const START_PATIENCE_MS = 120_000;

export interface NodeSetup {
  name: string;
  args: string[];
  env: Record<string, string | undefined>;
  log: string;
  record: Recorder;
  /** Unset where its clock is the store's. */
  clock?: Clock;
  /** Its way to the store, and callers' way to it. */
  storeLink?: TcpProxy;
  door?: TcpProxy;
}

export class Node {
  /** Resolves once it is serving. */
  ready: Promise<void>;
  #child: ChildProcess | undefined;
  #closed: Promise<unknown> | undefined;
  #killed = false;
  #stopped = false;

  constructor(readonly setup: NodeSetup) {
    this.ready = this.#start();
  }

  /** `everyone` includes its handler processes. */
  signal(name: NodeJS.Signals, whom: 'itself' | 'everyone' | 'handlers'): boolean {
    const pid = this.#child?.pid;
    if (pid === undefined) return false;
    // Each handler process leads a process group of its own.
    const pids = [...(whom === 'handlers' ? [] : [pid]), ...(whom === 'itself' ? [] : childrenOf(pid))];
    return pids.filter((each) => send(each, name)).length > 0;
  }

  /** Resolves once it is back. */
  async kill(name: 'SIGKILL' | 'SIGTERM', whom: 'itself' | 'everyone' = 'itself'): Promise<void> {
    this.#killed = true;
    this.signal(name, whom);
    await this.#closed;
    await this.ready;
  }

  async stop(): Promise<void> {
    this.#stopped = true;
    this.signal('SIGKILL', 'everyone');
    await this.#closed;
  }

  /** It refuses to start while its store or broker is away. */
  async #start(): Promise<void> {
    const giveUpAt = performance.now() + START_PATIENCE_MS;
    while (!this.#stopped && !(await this.#tryToStart())) {
      if (performance.now() > giveUpAt) throw new Error(`${this.setup.name} will not start: see ${this.setup.log}`);
      await sleep(RESTART_MS);
    }
  }

  #tryToStart(): Promise<boolean> {
    const { name, args, env, log, record, door } = this.setup;
    // A process group of its own, so that one signal can reach it with its handlers.
    const child = spawn(process.execPath, args, { env, detached: true, stdio: ['ignore', 'pipe', 'pipe'] });
    let output = '';
    let serving = false;
    this.#child = child;
    this.#killed = false;
    // Or a start that hung would hang its fault, and so the run.
    const tooSlow = setTimeout(() => serving || this.signal('SIGKILL', 'everyone'), START_PATIENCE_MS);
    return new Promise((resolve) => {
      const hear = (text: string): void => {
        appendFileSync(log, text);
        const found = !serving && /listening on http:\/\/[\d.]+:(\d+)|"msg":"[^"]*working/.exec(output + text);
        output = (output + text).slice(-2000);
        if (!found) return;
        if (door) door.target = Number(found[1]);
        serving = true;
        resolve(true);
      };
      for (const stream of [child.stdout, child.stderr]) stream.setEncoding('utf8').on('data', hear);
      // This waits for its handler processes too, which share its pipes and have to end by themselves.
      this.#closed = once(child, 'close').then(() => {
        clearTimeout(tooSlow);
        this.#child = undefined;
        if (door) door.target = undefined;
        if (!serving || this.#stopped) return resolve(false);
        if (!this.#killed) record({ type: 'died', name, output });
        this.ready = this.#start();
        // Whoever needs it next hears that it would not start.
        this.ready.catch(() => undefined);
      });
    });
  }
}

function childrenOf(pid: number): number[] {
  return (spawnSync('pgrep', ['-P', String(pid)], { encoding: 'utf8' }).stdout.match(/\d+/g) ?? []).map(Number);
}

/** False if it has already ended. */
function send(pid: number, name: NodeJS.Signals): boolean {
  try {
    return process.kill(pid, name);
  } catch {
    return false;
  }
}
