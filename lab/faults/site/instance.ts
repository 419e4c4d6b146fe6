/** A gateway or worker process that is restarted whenever it exits, as under a service manager. */
import { appendFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { type RaincheckOptions, startRaincheck } from '../../../test/rig/raincheck.js';
import { childrenOf } from '../../../test/services/process-stats.js';
import { signalEach } from '../../../test/services/program.js';
import type { TcpProxy } from '../../../test/services/proxy.js';
import type { Recorder } from '../history.js';
import type { Clock } from './clock.js';

const RESTART_MS = 300;
const START_LIMIT_MS = 120_000;

/** A command-line script, and a tasks file that imports the same Raincheck. */
export interface Build {
  cli: string;
  tasks: string;
}

export interface InstanceSetup {
  name: string;
  args: string[];
  options: RaincheckOptions;
  /** Default: Raincheck's command line. */
  start?: typeof startRaincheck;
  /** Runs in place of `options.cli` and `args[1]`, until `upgrade` or until it refuses the store's newer schema. */
  firstBuild?: Build;
  log: string;
  record: Recorder;
  /** Unset on SQLite, where all the processes share the store's clock. */
  clock?: Clock;
  /** `storeLink` is the proxy from this process to the store, and `callerLink` from the callers to this process. */
  storeLink?: TcpProxy;
  callerLink?: TcpProxy;
}

export class Instance {
  /** Resolves when the process is ready. */
  ready: Promise<void>;
  #pid: number | undefined;
  #closed: Promise<unknown> | undefined;
  #killed = false;
  #stopped = false;
  #oldBuild: Build | undefined;

  constructor(readonly setup: InstanceSetup) {
    this.#oldBuild = setup.firstBuild;
    this.ready = this.#start();
  }

  get isOld(): boolean {
    return this.#oldBuild !== undefined;
  }

  /** Replaces a process of `firstBuild`, and resolves when the new one is ready. */
  async upgrade(): Promise<void> {
    const wasOld = this.isOld;
    this.#oldBuild = undefined;
    await (wasOld ? this.kill('SIGTERM') : this.ready);
  }

  /** `itself` is the main process, `handlers` its children, and `everyone` both. Returns whether any was running. */
  signal(name: NodeJS.Signals, whom: 'itself' | 'everyone' | 'handlers'): boolean {
    const pid = this.#pid;
    if (pid === undefined) return false;
    // Each handler process leads its own process group, so each needs its own signal.
    const pids = [...(whom === 'handlers' ? [] : [pid]), ...(whom === 'itself' ? [] : childrenOf(pid))];
    return signalEach(pids, name);
  }

  /** Resolves when the process has restarted and is ready. */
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

  /** Raincheck refuses to start while its store or broker is down, so this keeps trying. */
  async #start(): Promise<void> {
    const giveUpAt = performance.now() + START_LIMIT_MS;
    while (!this.#stopped && !(await this.#tryToStart())) {
      if (performance.now() > giveUpAt) throw new Error(`${this.setup.name} will not start: see ${this.setup.log}`);
      await sleep(RESTART_MS);
    }
  }

  async #tryToStart(): Promise<boolean> {
    const { name, args, options, log, record, callerLink, start = startRaincheck } = this.setup;
    const old = this.#oldBuild;
    const onOutput = (text: string): void => appendFileSync(log, text);
    // Detach the process so that Ctrl-C reaches only the lab's own process, which then calls `stop`.
    const spawning = { ...options, cli: old?.cli ?? options.cli, detached: true, onOutput };
    const program = start(old ? [args[0], old.tasks, ...args.slice(2)] : args, () => undefined, spawning);
    let serving = false;
    this.#pid = program.pid;
    this.#killed = false;
    // `closed` also waits for the handler processes, which share the pipes and must exit by themselves.
    this.#closed = program.closed.then(({ stdout, stderr }) => {
      this.#pid = undefined;
      if (callerLink) callerLink.target = undefined;
      if (!serving || this.#stopped) return;
      if (!this.#killed) record({ type: 'died', name, output: stdout.slice(-1000) + stderr.slice(-2000) });
      this.ready = this.#start();
      // A failed restart is reported to the next caller that awaits `ready`.
      this.ready.catch(() => undefined);
    });
    // Kill a process that hangs while starting. Otherwise the fault that waits for it, and the run, would never end.
    const tooSlow = setTimeout(() => this.signal('SIGKILL', 'everyone'), START_LIMIT_MS);
    try {
      const url = await program.ready();
      if (callerLink) callerLink.target = Number(new URL(url).port);
      serving = true;
    } catch {
      // The process exited before it was ready. Its log has the reason.
      if (/newer than this Raincheck knows/.test(program.output.stderr)) this.#oldBuild = undefined;
    }
    clearTimeout(tooSlow);
    return serving;
  }
}
