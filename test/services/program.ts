/** Finds the programs of real servers, and runs them on loopback for as long as a test or a lab run needs. */
import { type SpawnOptions, spawn } from 'node:child_process';
import { randomInt } from 'node:crypto';
import { once } from 'node:events';
import { existsSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { type AddressInfo, createServer, type Server } from 'node:net';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';

/** Where `.ci/install-servers` puts the servers that come from conda-forge. */
export const SERVERS = process.env.RAINCHECK_TEST_SERVERS ?? '/var/tmp/raincheck-servers';
export const PATH = [...(process.env.PATH ?? '').split(delimiter), '/usr/sbin'];

/** A long run keeps only the end of a program's output. */
const KEPT_CHARACTERS = 50_000_000;

/** Registers a clean-up, which runs last in, first out. */
export type Defer = (cleanUp: () => unknown) => void;

/** The program's path. If it is missing, this warns so that its tests can skip. Under CI and in the lab, it throws. */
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
  defer(() => rmSync(folder, { recursive: true, force: true, maxRetries: 5 }));
  return folder;
}

/**
 * For servers that cannot pick a port and report it. The ports lie below the ephemeral range, so that no outgoing
 * connection takes one before its server starts, or while it is down.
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

/** Starts a program, which is killed by `defer`. */
export function startProgram(command: string, args: string[], defer: Defer, options: ProgramOptions = {}) {
  const child = spawn(command, args, { stdio: 'pipe', ...options });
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
  /** Resolves once its children have ended too, since they share its pipes. */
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

  /** Resolves with the first match in what it has printed, or will print. */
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

/** The controls of a server that keeps its ports and its `data` folder. Nothing runs until the first `restart`. */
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
    /** Starts the server, after a kill if it is running. */
    restart,
    /** The same, with its data deleted. */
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

/** Returns whether any of the processes was still there. */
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

/** SIGSTOP goes to one thread, and the others can go on answering until that one is next scheduled. */
function waitUntilFrozen(pid: number) {
  const threads = `/proc/${pid}/task`;
  const isFrozen = () => {
    try {
      return readdirSync(threads).every((thread) => /\) [TZ] /.test(readFileSync(`${threads}/${thread}/stat`, 'utf8')));
    } catch {
      // A thread has just ended, or all of them, or this is not Linux.
      return !existsSync(threads);
    }
  };
  for (const giveUpAt = performance.now() + 5000; !isFrozen() && performance.now() < giveUpAt; );
}

/** For what outlives one test: pass `defer` around, and call `cleanUp` at the end. */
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
