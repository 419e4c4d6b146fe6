/** A process's children, memory, handles and CPU time. All but `childrenOf` need Linux. */
import { spawnSync } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';

export const MB = 2 ** 20;

const read = (pid: number, file: string) => readFileSync(`/proc/${pid}/${file}`, 'utf8');
const fieldMb = (pid: number, file: string, field: string) =>
  Number(new RegExp(`^${field}:\\s*(\\d+)`, 'm').exec(read(pid, file))[1]) / 1024;

export const memoryMb = (pid: number) => fieldMb(pid, 'status', 'VmRSS');
/** The peak resident memory as the kernel recorded it, so unlike sampling it misses no peak. */
export const peakMemoryMb = (pid: number) => fieldMb(pid, 'status', 'VmHWM');
/** The proportional set size: each shared page, such as Node's own code, is divided among the processes that use it. */
export const proportionalMemoryMb = (pid: number) => fieldMb(pid, 'smaps_rollup', 'Pss');

export const handles = (pid: number) => readdirSync(`/proc/${pid}/fd`).length;

/** The CPU time of all the process's threads, and of its children that have exited. The resolution is 10 ms. */
export function cpuMs(pid: number) {
  const afterName = read(pid, 'stat').split(') ').at(-1).split(' ');
  return 10 * afterName.slice(11, 15).reduce((sum, ticks) => sum + Number(ticks), 0);
}

export const mainThreadCpuMs = (pid: number) => Number(read(pid, `task/${pid}/schedstat`).split(' ')[0]) / 1e6;

export function childrenOf(pid: number) {
  let list: string;
  try {
    list = read(pid, `task/${pid}/children`);
  } catch {
    list = spawnSync('pgrep', ['-P', String(pid)], { encoding: 'utf8' }).stdout;
  }
  return (list.match(/\d+/g) ?? []).map(Number);
}

/** The sum of `measure` over these processes and their descendants. A process that ends meanwhile counts as 0. */
export function sumOver(pids: number[], measure: (pid: number) => number): number {
  let sum = 0;
  for (const pid of pids) {
    try {
      sum += measure(pid) + sumOver(childrenOf(pid), measure);
    } catch (error) {
      if (!['ENOENT', 'ESRCH'].includes(error.code)) throw error;
    }
  }
  return sum;
}
