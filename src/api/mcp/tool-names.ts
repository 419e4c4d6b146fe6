import { digest } from '../../lifecycle/ids.js';

/** No task's name begins with an underscore. These have no dot either, which some models' APIs refuse. */
export const WAIT_TOOL = '_raincheck_wait';
export const SIGNAL_TOOL = '_raincheck_signal';
export const CANCEL_TOOL = '_raincheck_cancel';
export const FILE_TOOL = '_raincheck_file';

/**
 * The tool's name for each task's name. MCP allows no colon, so it becomes an underscore. Where that would give two
 * tasks one name, those that were changed get a name that no task can have, with a digest of their own.
 */
export function toolNamesOf(tasks: string[]): string[] {
  const plain = tasks.map((task) => task.replaceAll(':', '_'));
  const uses = new Map<string, number>();
  for (const name of plain) uses.set(name, (uses.get(name) ?? 0) + 1);
  return plain.map((name, index) =>
    name === tasks[index] || uses.get(name) === 1 ? name : `_${name}_${digest(tasks[index]).slice(0, 12)}`,
  );
}
