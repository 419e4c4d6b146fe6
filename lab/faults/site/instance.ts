/** A gateway or a worker, which is started again whenever it ends, as a service manager would. */
import { appendFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { type RaincheckOptions, startRaincheck } from '../../../test/rig/raincheck.js';
import { childrenOf } from '../../../test/services/process-stats.js';
import { signalEach } from '../../../test/services/program.js';
import type { Recorder } from '../history.js';
import type { Clock } from './clock.js';
import type { TcpProxy } from './proxy.js';

const RESTART_MS = 300;
const START_LIMIT_MS = 120_000;

export interface InstanceSetup {
  name: string;
  args: string[];
  options: RaincheckOptions;
  log: string;
  record: Recorder;
  /** Unset where its clock is the store's. */
  clock?: Clock;
  /** The proxies between it and the store, and between callers and it. */
  storeLink?: TcpProxy;
  callerLink?: TcpProxy;
}

export class Instance {
  /** Resolves once it is serving. */
  ready: Promise<void>;
  #pid: number | undefined;
  #closed: Promise<unknown> | undefined;
  #killed = false;
  #stopped = false;

  constructor(readonly setup: InstanceSetup) {
    this.ready = this.#start();
  }

  /** `everyone` includes its handler processes. */
  signal(name: NodeJS.Signals, whom: 'itself' | 'everyone' | 'handlers'): boolean {
    const pid = this.#pid;
    if (pid === undefined) return false;
    // Each handler process leads its own process group, so each needs its own signal.
    const pids = [...(whom === 'handlers' ? [] : [pid]), ...(whom === 'itself' ? [] : childrenOf(pid))];
    return signalEach(pids, name);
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

  /** Raincheck refuses to start while its store or broker is down, so this keeps trying. */
  async #start(): Promise<void> {
    const giveUpAt = performance.now() + START_LIMIT_MS;
    while (!this.#stopped && !(await this.#tryToStart())) {
      if (performance.now() > giveUpAt) throw new Error(`${this.setup.name} will not start: see ${this.setup.log}`);
      await sleep(RESTART_MS);
    }
  }

  async #tryToStart(): Promise<boolean> {
    const { name, args, options, log, record, callerLink } = this.setup;
    const onOutput = (text: string): void => appendFileSync(log, text);
    // It is detached so that Ctrl-C reaches only the run, which then calls `stop`.
    const program = startRaincheck(args, () => undefined, { ...options, detached: true, onOutput });
    let serving = false;
    this.#pid = program.pid;
    this.#killed = false;
    // This waits for its handler processes too, which share its pipes and have to end by themselves.
    this.#closed = program.closed.then(({ stdout, stderr }) => {
      this.#pid = undefined;
      if (callerLink) callerLink.target = undefined;
      if (!serving || this.#stopped) return;
      if (!this.#killed) record({ type: 'died', name, output: stdout.slice(-1000) + stderr.slice(-2000) });
      this.ready = this.#start();
      // A failed restart is reported to the next caller that awaits `ready`.
      this.ready.catch(() => undefined);
    });
    // A start that hung would hang its fault, and so the run.
    const tooSlow = setTimeout(() => this.signal('SIGKILL', 'everyone'), START_LIMIT_MS);
    try {
      const url = await program.ready();
      if (callerLink) callerLink.target = Number(new URL(url).port);
      serving = true;
    } catch {
      // It ended before it was ready, and its log says why.
    }
    clearTimeout(tooSlow);
    return serving;
  }
}
