import { constants } from 'node:os';
import { newFolder, scope, startRaincheck } from './rig.mjs';

const START_LIMIT_MS = 60_000;
const STOP_LIMIT_MS = 10_000;
const SHOWN_OUTPUT = 4000;

/** Runs a trial in a new folder. Afterwards, or on an interrupt, it stops the processes and deletes the folder. */
export async function inSandbox(trial) {
  const sandbox = new Sandbox();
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
  #scope = scope();
  #closing;
  #reject;
  /** Adds a clean-up. It runs at once if the trial has already ended. */
  defer = (cleanUp) => void (this.#closing ? cleanUp() : this.#scope.defer(cleanUp));
  folder = newFolder(this.defer);
  /** The ids of the watched processes, in the order that they were started. */
  pids = [];
  /** Rejects if a watched process exits before the sandbox closes. */
  crash = new Promise((_, reject) => {
    this.#reject = reject;
  });

  /** Fails the trial if `program` exits early. The clean-up tries SIGTERM first, so a worker releases its leases. */
  watch(program) {
    this.pids.push(program.pid);
    program.child.on('close', (code, signal) => this.#closing ?? this.#fail(program, `ended (${signal ?? code})`));
    this.defer(() => {
      const force = setTimeout(program.signal, STOP_LIMIT_MS, 'SIGKILL');
      return program.stop().finally(() => clearTimeout(force));
    });
  }

  /** Starts and watches a process, and returns it when `isReady` resolves. For `serve`, it adds `url` and `port`. */
  async start(args, { isReady = (program) => program.ready(), limitMs = START_LIMIT_MS, ...options } = {}) {
    const program = startRaincheck(args, this.defer, { cwd: this.folder, env: { NODE_ENV: 'production' }, ...options });
    this.watch(program);
    const tooSlow = setTimeout(() => this.#fail(program, 'did not get ready'), limitMs).unref();
    const url = await isReady(program).finally(() => clearTimeout(tooSlow));
    return { ...program, ...(args[0] === 'serve' && { url, port: Number(new URL(url).port) }) };
  }

  close() {
    this.#closing ??= this.#scope.cleanUp();
    return this.#closing;
  }

  #fail({ child, output }, what) {
    const lastOutput = output.stdout.slice(-SHOWN_OUTPUT) + output.stderr.slice(-SHOWN_OUTPUT);
    this.#reject(new Error(`${child.spawnargs.join(' ')} ${what}.\n${lastOutput}`.trim()));
  }
}
