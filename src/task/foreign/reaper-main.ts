/** Outlives a process that runs programs, to end them. Its stdin closes however that process ends, `kill -9` included. */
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
const doomed = groupsUnder(groups);
// A dying process closes its pipes before it gives up its children, so the search can find this one.
doomed.delete(process.pid);
signalGroups(doomed, 'SIGKILL');
