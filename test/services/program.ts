/** Finds and runs the programs that tests and the lab need, and cleans up after them. */
import { type SpawnOptions, spawn } from 'node:child_process';
import { randomInt } from 'node:crypto';
import { once } from 'node:events';
import { existsSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { type AddressInfo, createServer, type Server } from 'node:net';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';

/** Where `.ci/install-servers` puts the servers that come from conda-forge. */
export const SERVERS = process.env.RAINCHECK_TEST_SERVERS ?? '/var/tmp/raincheck-servers';
export const PATH = [...(process.env.PATH ?? '').split(delimiter), '/usr/sbin'];

/** A long run keeps only the end of a program's output. */
const KEPT_CHARACTERS = 50_000_000;

/** Registers a clean-up. Clean-ups run in reverse order of registration. */
export type Defer = (cleanUp: () => unknown) => void;

/** Returns the program's path. If it is missing, this warns so that tests can skip, or throws in CI and in the lab. */
export function findProgram(title: string, name: string, folders: string[], install: string): string | undefined {
  const path = folders.map((folder) => join(folder, name)).find((candidate) => existsSync(candidate));
  if (path) return path;
  const message = `${title} is not installed. Run: ${install}`;
  if (process.env.CI === 'true' || !process.env.VITEST) throw new Error(message);
  process.stderr.write(`\nSKIPPING TESTS. ${message}\n\n`);
  return undefined;
}

export function findFromCondaForge(title: string, folder: string, name: string, spec: string) {
  const install = `micromamba create -y -p ${join(SERVERS, folder)} -c conda-forge ${spec}`;
  return findProgram(title, name, [join(SERVERS, folder, 'bin')], install);
}

export function newFolder(defer: Defer) {
  const folder = mkdtempSync(join(tmpdir(), 'raincheck-'));
  // A killed server's children may still write here as they shut down. Unlike rmSync, this lists the folder on each try.
  defer(() => rm(folder, { recursive: true, force: true, maxRetries: 5 }));
  return folder;
}

/**
 * Finds free ports, for servers that cannot choose their own. The ports are below the ephemeral range, so an outgoing
 * connection cannot take one before its server starts, or while the server is down.
 */
export async function freePorts(count: number) {
  const probes: Server[] = [];
  while (probes.length < count) {
    const probe = createServer().listen(randomInt(10_000, 32_768), '127.0.0.1');
    try {
      await once(probe, 'listening');
      probes.push(probe);
    } catch (error) {
      if (error.code !== 'EADDRINUSE') throw error;
    }
  }
  const ports = probes.map((probe) => (probe.address() as AddressInfo).port);
  await Promise.all(probes.map((probe) => once(probe.close(), 'close')));
  return ports;
}

export type ProgramOptions = SpawnOptions & { onOutput?(text: string): void };
export type Program = ReturnType<typeof startProgram>;

/** Starts a program, and registers a clean-up that kills it. */
export function startProgram(command: string, args: string[], defer: Defer, options: ProgramOptions = {}) {
  const child = spawn(command, args, { stdio: 'pipe', ...options });
  // A program may exit without reading its input. Its exit code and output say whether that was a failure.
  child.stdin?.on('error', () => {});
  const output = { stdout: '', stderr: '' };
  const watchers = new Set<() => void>();
  for (const stream of ['stdout', 'stderr'] as const) {
    child[stream].setEncoding('utf8').on('data', (text) => {
      if (output[stream].length > 2 * KEPT_CHARACTERS) output[stream] = output[stream].slice(-KEPT_CHARACTERS);
      output[stream] += text;
      options.onOutput?.(text);
      for (const watcher of watchers) watcher();
    });
  }
  /** Resolves when the program has exited, along with any children that share its pipes. */
  const closed = new Promise<{ code: number | null; stdout: string; stderr: string }>((resolve) => {
    child.on('close', (code) => resolve({ code, ...output }));
  });
  const signal = (name: NodeJS.Signals) => {
    if (child.kill(name) && name === 'SIGSTOP') waitUntilFrozen(child.pid as number);
  };
  const stop = (name: NodeJS.Signals = 'SIGTERM') => {
    signal(name);
    return closed;
  };
  defer(() => stop('SIGKILL'));

  /** Resolves to the first match in the program's past or future output. Rejects if it exits without a match. */
  const printed = (pattern: RegExp) =>
    new Promise<RegExpMatchArray>((resolve, reject) => {
      const look = () => {
        const match = (output.stdout + output.stderr).match(pattern);
        if (!match) return;
        resolve(match);
        watchers.delete(look);
      };
      watchers.add(look);
      look();
      closed.then(() => reject(new Error(`It ended without printing ${pattern}:\n${output.stdout}${output.stderr}`)));
    });
  return { child, pid: child.pid as number, stdin: child.stdin, output, printed, signal, stop, closed };
}

/** Controls a server that keeps its ports and `data` folder across restarts. The first `restart` starts it. */
export function serverControls(data: string, launch: () => Program, ready: (program: Program) => Promise<unknown>) {
  let program: Program | undefined;
  const kill = async () => void (await program?.stop('SIGKILL'));
  async function restart() {
    await kill();
    program = launch();
    await ready(program);
  }
  return {
    data,
    program: () => program,
    kill,
    /** Starts the server. If it is already running, this kills it first. */
    restart,
    /** Restarts the server with its data deleted. */
    async comeBackEmpty() {
      await kill();
      rmSync(data, { recursive: true });
      mkdirSync(data);
      await restart();
    },
    freeze: () => program?.signal('SIGSTOP'),
    thaw: () => program?.signal('SIGCONT'),
  };
}

/** Signals each process, and returns whether any of them still existed. */
export function signalEach(pids: number[], name: NodeJS.Signals) {
  const reached = pids.filter((pid) => {
    try {
      return process.kill(pid, name);
    } catch {
      return false;
    }
  });
  return reached.length > 0;
}

/** SIGSTOP is delivered to one thread. Until that thread is scheduled, the others can still answer requests. */
function waitUntilFrozen(pid: number) {
  const threads = `/proc/${pid}/task`;
  const isFrozen = () => {
    try {
      return readdirSync(threads).every((thread) => /\) [TZ] /.test(readFileSync(`${threads}/${thread}/stat`, 'utf8')));
    } catch {
      // A thread has just exited, so look again. If the folder is missing, the process has exited or this is not Linux.
      return !existsSync(threads);
    }
  };
  for (const giveUpAt = performance.now() + 5000; !isFrozen() && performance.now() < giveUpAt; );
}

/** Collects clean-ups for resources that outlive one test. Pass `defer` to each, and call `cleanUp` at the end. */
export function scope() {
  const cleanUps: (() => unknown)[] = [];
  const defer: Defer = (cleanUp) => void cleanUps.unshift(cleanUp);
  return {
    defer,
    async cleanUp() {
      for (const cleanUp of cleanUps.splice(0)) await cleanUp();
    },
  };
}
