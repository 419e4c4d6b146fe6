import { spawn } from 'node:child_process';
import { mkdtemp, rm } from 'node:fs/promises';
import { constants, tmpdir } from 'node:os';
import { join } from 'node:path';

const START_LIMIT_MS = 60_000;
const STOP_LIMIT_MS = 10_000;
const KEPT_OUTPUT = 4000;

/** Without this, a variable in the user's shell could point a trial at a real store. */
const ENV = Object.fromEntries(Object.entries(process.env).filter(([name]) => !name.startsWith('RAINCHECK_')));

/** Gives a trial a new folder and its own processes, and leaves neither behind, even when interrupted. */
export async function inSandbox(trial) {
  const sandbox = new Sandbox(await mkdtemp(join(tmpdir(), 'raincheck-bench-')));
  const interrupt = (signal) => sandbox.close().finally(() => process.exit(128 + constants.signals[signal]));
  process.once('SIGINT', interrupt).once('SIGTERM', interrupt);
  try {
    return await Promise.race([trial(sandbox), sandbox.crash]);
  } finally {
    await sandbox.close();
    process.off('SIGINT', interrupt).off('SIGTERM', interrupt);
  }
}

class Sandbox {
  /** Of the processes that it has started, in order. */
  pids = [];
  #stops = [];
  #closing;
  #fail;

  constructor(folder) {
    this.folder = folder;
    /** Rejects when a process ends before it is told to. */
    this.crash = new Promise((_, reject) => {
      this.#fail = reject;
    });
  }

  /** Adds a step to the clearing up. */
  defer = (cleanUp) => void this.#stops.unshift(cleanUp);

  /** Starts a process, and resolves to the match once its output matches `ready`. */
  start(command, args, ready, options) {
    if (this.#closing) throw new Error('The trial has ended.');
    const child = spawn(command, args, { cwd: this.folder, env: { ...ENV, NODE_ENV: 'production' }, ...options });
    this.pids.push(child.pid);
    let output = '';
    const fail = (what) => this.#fail(new Error(`${[command, ...args].join(' ')} ${what}.\n${output}`.trim()));
    const tooSlow = setTimeout(() => fail('did not get ready'), START_LIMIT_MS).unref();
    child.on('error', (error) => fail(`could not start (${error.code})`));
    child.on('close', (code, signal) => this.#closing ?? fail(`ended (${signal ?? code})`));
    this.#stops.unshift(() => stop(child));

    return new Promise((resolve) => {
      const read = (text) => {
        const match = ready.exec(output + text);
        output = (output + text).slice(-KEPT_OUTPUT);
        if (!match) return;
        clearTimeout(tooSlow);
        resolve(match);
      };
      child.stdout.setEncoding('utf8').on('data', read);
      child.stderr.setEncoding('utf8').on('data', read);
    });
  }

  close() {
    this.#closing ??= this.#clear();
    return this.#closing;
  }

  /** Last started, first stopped: a worker goes before the store that it uses. */
  async #clear() {
    for (const stopOne of this.#stops) await stopOne();
    await rm(this.folder, { recursive: true, force: true, maxRetries: 3 });
  }
}

async function stop(child) {
  if (!child.kill('SIGTERM')) return;
  const force = setTimeout(() => child.kill('SIGKILL'), STOP_LIMIT_MS);
  await new Promise((resolve) => child.once('exit', resolve));
  clearTimeout(force);
}
