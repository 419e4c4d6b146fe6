import { realpathSync, statSync } from 'node:fs';
import { createRequire } from 'node:module';
import { fileURLToPath } from 'node:url';
import { inspect } from 'node:util';
import { forgetProjects } from '../loader/cache.js';
import { importFile, provided } from '../loader/project-module.js';
import { isInstalled } from '../loader/resolve.js';
import { SetupError } from '../protocol/errors.js';
import { type Collected, collect } from './collect.js';
import * as forTasks from './exports.js';

const OWN_FOLDER = fileURLToPath(new URL('..', import.meta.url));

// Providing our own exports lets a global install serve a file that has no node_modules beside it.
provided.set('raincheck', {
  ...forTasks,
  // Lazy, since most tasks files never use it, and it is a third of what a handler process would load.
  get createRaincheck(): unknown {
    return createRequire(import.meta.url)('#built/index.js').createRaincheck;
  },
});

/** Loads a tasks file, in TypeScript or JavaScript, by its absolute path. */
export async function loadTasks(path: string): Promise<Collected> {
  if (!statSync(path, { throwIfNoEntry: false })?.isFile()) {
    throw new SetupError(`There is no tasks file at ${path}. Give the path of a .ts or .js file that exports tasks.`);
  }
  const realPath = realpathSync(path);
  let exported: unknown;
  try {
    exported = await rejectIfDeadlocked(importFile(realPath));
  } catch (error) {
    throw new SetupError(`Cannot load ${path}${locationOf(error, realPath)}: ${oneLine(error)}`);
  } finally {
    forgetProjects();
  }
  const collected = collect(Object(exported));
  if (collected.tasks.length === 0) {
    throw new SetupError(
      `${path} exports no tasks. Add one, such as: export const hello = task({ name: 'hello', run: () => 'hi' });`,
    );
  }
  return collected;
}

/** Node exits silently when all that is left is a promise that can never settle. */
function rejectIfDeadlocked<Value>(loading: Promise<Value>): Promise<Value> {
  return new Promise((resolve, reject) => {
    const onDeadlock = (): void => reject(new Error('It awaits something that can never happen.'));
    process.once('beforeExit', onDeadlock);
    void loading.then(resolve, reject).finally(() => process.off('beforeExit', onDeadlock));
  });
}

function oneLine(thrown: unknown): string {
  return (thrown instanceof Error ? thrown.message : inspect(thrown)).replace(/\s*\n\s*/g, ' ');
}

/** The first line of the user's own code in the stack trace. */
function locationOf(error: unknown, tasksFile: string): string {
  const stack = error instanceof Error ? (error.stack ?? '') : '';
  for (const [, place = '', line] of stack.matchAll(
    /^(?:\s+at (?:.*? \(|async )?)?((?:file:|\/|\w:\\).*?):(\d+)(?::\d+\)?)?$/gm,
  )) {
    const file = place.startsWith('file:') ? fileURLToPath(place) : place;
    if (file === tasksFile) return `, line ${line}`;
    if (!isInstalled(file) && !file.startsWith(OWN_FOLDER)) return `, at line ${line} of ${file}`;
  }
  return '';
}
