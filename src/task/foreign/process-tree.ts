import { readdirSync, readFileSync } from 'node:fs';

interface ProcessEntry {
  pid: number;
  parent: number;
  group: number;
  session: number;
}

/**
 * Extends the known process groups of a session leader with those of its descendants. A descendant may have made its
 * own group, as `timeout` and job control do, or its own session. This search works only on Linux.
 */
export function groupsUnder(known: Iterable<number>): Set<number> {
  const groups = new Set(known);
  const found = new Set<number>();
  const all = process.platform === 'linux' ? listProcesses() : [];
  for (let before = -1; found.size > before; ) {
    before = found.size;
    for (const { pid, parent, group, session } of all) {
      if (!found.has(parent) && !groups.has(group) && !groups.has(session)) continue;
      found.add(pid);
      groups.add(group);
    }
  }
  return groups;
}

/** Returns whether any process was there. Signal 0 only checks. */
export function signalGroups(groups: Iterable<number>, signal: NodeJS.Signals | 0): boolean {
  let reached = false;
  for (const group of groups) {
    try {
      // Windows has no groups.
      process.kill(process.platform === 'win32' ? group : -group, signal);
      reached = true;
    } catch {
      // The group is already empty.
    }
  }
  return reached;
}

function listProcesses(): ProcessEntry[] {
  return readdirSync('/proc').flatMap((name) => {
    if (!/^\d+$/.test(name)) return [];
    try {
      const stat = readFileSync(`/proc/${name}/stat`, 'latin1');
      // The program's name comes first, in brackets, and may have brackets and spaces of its own.
      const [, parent, group, session] = stat.slice(stat.lastIndexOf(')') + 2).split(' ');
      return { pid: Number(name), parent: Number(parent), group: Number(group), session: Number(session) };
    } catch {
      return []; // It has just ended.
    }
  });
}
