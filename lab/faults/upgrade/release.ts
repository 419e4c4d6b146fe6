/** Builds the last release from this repository's history, once, with the dependencies that its own lockfile names. */
import { execFile } from 'node:child_process';
import { cpSync, existsSync, mkdirSync, mkdtempSync, readFileSync, renameSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import type { Defer } from '../../../test/services/program.js';

export const RELEASE = 'c089dab';

const ROOT = fileURLToPath(new URL('../../..', import.meta.url));
const CACHE = process.env.RAINCHECK_RELEASES ?? join(tmpdir(), 'raincheck-releases');
const DRIVER = 'node_modules/better-sqlite3';
const BINARY = join(DRIVER, 'build/Release/better_sqlite3.node');

const run = (cwd: string, command: string, ...args: string[]) => promisify(execFile)(command, args, { cwd });

/** Resolves to the release's folder. A tasks file in it, or below it, imports the release as `raincheck`. */
export async function releaseFolder(): Promise<string> {
  // The SQLite driver is compiled for one version of Node.
  const folder = join(CACHE, `${RELEASE}-abi${process.versions.modules}`);
  if (existsSync(folder)) return folder;
  console.error(`Building ${RELEASE} in ${folder}, once…`);
  mkdirSync(CACHE, { recursive: true });
  const draft = mkdtempSync(`${folder}-`);
  try {
    await build(draft);
    if (!existsSync(folder)) renameSync(draft, folder);
  } finally {
    rmSync(draft, { recursive: true, force: true });
  }
  return folder;
}

export const releaseCli = async (): Promise<string> => join(await releaseFolder(), 'dist/cli/main.js');

/** The release's command line, and a copy of a tasks file and its neighbours, in which `raincheck` means the release. */
export async function releaseWith(tasks: string, defer: Defer): Promise<{ cli: string; tasks: string }> {
  const folder = mkdtempSync(join(await releaseFolder(), 'tasks-'));
  defer(() => rmSync(folder, { recursive: true }));
  cpSync(dirname(tasks), folder, { recursive: true });
  return { cli: await releaseCli(), tasks: join(folder, basename(tasks)) };
}

async function build(folder: string): Promise<void> {
  await run(ROOT, 'git', 'archive', '--output', join(folder, 'source.tar'), RELEASE).catch((cause: unknown) => {
    throw new Error(`This clone lacks the commit ${RELEASE}. If it is shallow, run "git fetch --unshallow".`, {
      cause,
    });
  });
  await run(folder, 'tar', '-xf', 'source.tar');
  await run(folder, 'npm', 'ci', '--include=dev', '--ignore-scripts', '--no-audit', '--no-fund', '--prefer-offline');
  // Compiling the driver takes minutes, so take this checkout's binary if it is of the same version.
  const versionIn = (root: string) => JSON.parse(readFileSync(join(root, DRIVER, 'package.json'), 'utf8')).version;
  if (versionIn(ROOT) === versionIn(folder) && existsSync(join(ROOT, BINARY)))
    cpSync(join(ROOT, BINARY), join(folder, BINARY));
  else await run(folder, 'npm', 'rebuild', 'better-sqlite3');
  await run(folder, 'npm', 'run', 'build');
}
