/** Finds the programs of real servers, and runs them on loopback for as long as a test needs. */
import { type SpawnOptions, spawn } from 'node:child_process';
import { randomInt } from 'node:crypto';
import { once } from 'node:events';
import { existsSync, mkdtempSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { type AddressInfo, createServer, type Server } from 'node:net';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';

/** Where `.ci/install-servers` puts those that come from conda-forge. */
export const SERVERS = process.env.RAINCHECK_TEST_SERVERS ?? '/var/tmp/raincheck-servers';
export const PATH = [...(process.env.PATH ?? '').split(delimiter), '/usr/sbin'];

/** Registers a clean-up, which runs last in, first out. */
export type Defer = (cleanUp: () => unknown) => void;

/** The program's path. If it is missing, this warns so that its tests can skip, or under CI it throws. */
export function findProgram(title: string, name: string, folders: string[], install: string): string | undefined {
  const path = folders.map((folder) => join(folder, name)).find((candidate) => existsSync(candidate));
  if (path) return path;
  const message = `${title} is not installed. Run: ${install}`;
  if (process.env.CI === 'true') throw new Error(message);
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
 * For servers that cannot be told to take any port and say which. The ports lie below the range that the system hands
 * out, where any connection could take one before its server starts, or while it is down.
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

/** Starts a program, which is killed by `defer`. */
export function startProgram(command: string, args: string[], defer: Defer, options: SpawnOptions = {}) {
  const child = spawn(command, args, { stdio: 'pipe', ...options });
  const output = { stdout: '', stderr: '' };
  const watchers = new Set<() => void>();
  for (const stream of ['stdout', 'stderr'] as const) {
    child[stream].setEncoding('utf8').on('data', (text) => {
      output[stream] += text;
      for (const watcher of watchers) watcher();
    });
  }
  /** Comes once its children have gone too, since they share its pipes. */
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
  return { pid: child.pid as number, stdin: child.stdin, output, printed, signal, stop, closed };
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
