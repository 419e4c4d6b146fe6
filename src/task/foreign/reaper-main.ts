/** Kills the programs that its parent started, once its stdin closes. That happens however the parent ends. */
import { createInterface } from 'node:readline';
import { groupsUnder, signalGroups } from './process-tree.js';

// A service manager may signal every process at once, while programs still have their grace period to run.
for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => undefined);

const groups = new Set<number>();
for await (const line of createInterface({ input: process.stdin })) {
  const group = Number(line);
  if (group > 0) groups.add(group);
  else groups.delete(-group);
}
const targets = groupsUnder(groups);
// A dying parent closes its pipes before its children are reparented, so the search can include this process.
targets.delete(process.pid);
signalGroups(targets, 'SIGKILL');
