/** `serve --watch`: runs the server in a child process, and restarts it on a change, as modules cannot be unloaded. */
import { type ChildProcess, fork } from 'node:child_process';
import { once } from 'node:events';
import { type FSWatcher, readdirSync, watch } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { DEFAULT_ENV_FILE } from '../app/env-file.js';
import { messageOf, SetupError } from '../protocol/errors.js';
import { debuggableOptions } from '../task/node-flags.js';
import { createLog, type LogLevel } from '../telemetry/log.js';
import { ORIGINAL_ENV } from './env-file.js';

const CODE = /\.[cm]?[jt]sx?$/;
const MAX_FOLDERS = 1000;
/** Editors save in several steps, so a restart waits this long after a change. */
const SETTLE_MS = 100;
/** Attempts that take longer than this are requeued, and start again under the new code. */
const GRACE = '1s';

export async function serveAndWatch(
  tasksFile: string,
  logLevel: LogLevel,
  envFiles: string[] = [DEFAULT_ENV_FILE],
): Promise<void> {
  const log = createLog(logLevel);
  const args = [...process.argv.slice(2).filter((arg) => arg !== '--watch'), '--grace', GRACE];
  const stopped = Promise.race([once(process, 'SIGINT'), once(process, 'SIGTERM')]);
  for (;;) {
    const codeWatchers = watchFolders(dirname(resolve(tasksFile)));
    // Editors save by replacing a file, so watch each file's folder instead.
    const envWatchers = envFiles.map((file) => watch(dirname(file)).on('error', () => undefined));
    const changed = Promise.race([
      nextChange(codeWatchers, (name) => CODE.test(name)),
      nextChange(envWatchers, (name) => envFiles.some((file) => basename(file) === name)),
    ]);
    // The child loads the env files itself, so that a restart picks up their changes.
    const { release, ...forNode } = debuggableOptions({ ...ORIGINAL_ENV, RAINCHECK_WATCH: '' });
    const server = fork(process.argv[1] as string, args, forNode).once('exit', release);
    const warnStopped = (): void => log.warn('The server has stopped. Save a change to start it again.');
    server.once('exit', warnStopped);

    const name = await Promise.race([changed, stopped.then(() => undefined)]);
    if (name !== undefined) log.info({ file: name }, 'Restarting, because a file changed.');
    await Promise.all([stop(server.off('exit', warnStopped)), sleep(SETTLE_MS)]);
    for (const watcher of [...codeWatchers, ...envWatchers]) watcher.close();
    if (name === undefined) return;
  }
}

function nextChange(watchers: FSWatcher[], matters: (name: string) => boolean): Promise<string> {
  return new Promise((found) => {
    for (const watcher of watchers) watcher.on('change', (_event, name) => matters(`${name}`) && found(`${name}`));
  });
}

/** Node's own recursive watch would walk all of node_modules. */
function watchFolders(root: string): FSWatcher[] {
  const folders = [root];
  const watchers: FSWatcher[] = [];
  for (const folder of folders) {
    try {
      watchers.push(watch(folder).on('error', () => undefined));
      for (const entry of readdirSync(folder, { withFileTypes: true })) {
        const isSource = entry.isDirectory() && !/^(\.|node_modules$)/.test(entry.name);
        if (isSource && folders.length < MAX_FOLDERS) folders.push(join(folder, entry.name));
      }
    } catch (error) {
      if (folder === root)
        throw new SetupError(`Cannot watch ${root} (${messageOf(error)}). Check the tasks file's path.`);
    }
  }
  return watchers;
}

async function stop(server: ChildProcess): Promise<void> {
  if (server.kill('SIGTERM')) await once(server, 'exit');
}
