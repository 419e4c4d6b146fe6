import { SetupError } from '../protocol/errors.js';
import { type Hooks, isHooks } from './hooks.js';
import { isTask, type Task } from './task.js';

export interface Collected {
  tasks: Task[];
  hooks: Hooks;
}

/** Finds the tasks and hooks among an object's values, and one level down in arrays, plain objects and modules. */
export function collect(exported: object): Collected {
  // With `module.exports = task(…)`, the task is the module.
  const values = (isTask(exported) ? [exported] : Object.values(exported)).flatMap((value) =>
    !isTask(value) && !isHooks(value) && isGroup(value) ? Object.values(value) : [value],
  );
  const tasks = [...new Set(values.filter(isTask))];
  const names = new Set<string>();
  for (const { name } of tasks) {
    if (names.has(name)) throw new SetupError(`Two tasks are named "${name}". Rename one of them.`);
    names.add(name);
  }
  const [hooks = {}, another] = new Set(values.filter(isHooks));
  if (another) throw new SetupError('There are two sets of hooks among the tasks. Join them in one call of hooks().');
  return { tasks, hooks };
}

function isGroup(value: unknown): value is object {
  if (typeof value !== 'object' || value === null) return false;
  return Array.isArray(value) || [Object.prototype, null].includes(Object.getPrototypeOf(value));
}
