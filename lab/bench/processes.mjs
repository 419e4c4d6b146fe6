// What a process holds, as Linux tells it.
import { existsSync, readdirSync, readFileSync } from 'node:fs';

export const MB = 2 ** 20;

function statusMb(pid, field) {
  return Number(new RegExp(`${field}:\\s*(\\d+)`).exec(readFileSync(`/proc/${pid}/status`, 'utf8'))[1]) / 1024;
}

export const memoryMb = (pid) => statusMb(pid, 'VmRSS');

/** The kernel's own record, so no peak falls between two samples. */
export const peakMemoryMb = (pid) => statusMb(pid, 'VmHWM');

export const handles = (pid) => readdirSync(`/proc/${pid}/fd`).length;

export const childrenOf = (pid) => readFileSync(`/proc/${pid}/task/${pid}/children`, 'utf8').match(/\d+/g) ?? [];

export const familyOf = (pid) => (existsSync(`/proc/${pid}`) ? [pid, ...childrenOf(pid).flatMap(familyOf)] : []);

/** A page that several processes share, such as Node's own code, is divided among them. */
export function proportionalMemoryMb(pid) {
  return Number(/^Pss:\s*(\d+)/m.exec(readFileSync(`/proc/${pid}/smaps_rollup`, 'utf8'))[1]) / 1024;
}

/** With all of its threads, and its children that have ended. The kernel counts in hundredths of a second. */
export function cpuMs(pid) {
  const afterName = readFileSync(`/proc/${pid}/stat`, 'utf8').split(') ').at(-1).split(' ');
  return 10 * afterName.slice(11, 15).reduce((sum, ticks) => sum + Number(ticks), 0);
}

/** The same for its main thread alone. */
export function mainThreadCpuMs(pid) {
  return Number(readFileSync(`/proc/${pid}/task/${pid}/schedstat`, 'utf8').split(' ')[0]) / 1e6;
}
