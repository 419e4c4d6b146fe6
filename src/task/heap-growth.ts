/**
 * Under load, Node 24 lets each thread's young generation grow to 128 MB, where Node 20 stops at 32. Raincheck is no
 * faster for it, so its own processes keep to 32 MB, unless the user has chosen a size.
 */
import { PerformanceObserver } from 'node:perf_hooks';
import { getHeapSpaceStatistics, setFlagsFromString } from 'node:v8';

/** A young generation is two semi-spaces. */
const SEMI_SPACE_MB = 16;
const FLAG = `--max-semi-space-size=${SEMI_SPACE_MB}`;

function isChosenByUser(): boolean {
  return /--\S*semi[-_]space/.test(`${process.execArgv} ${process.env.NODE_OPTIONS}`);
}

/** For starting a handler process. */
export function youngGenerationFlags(): string[] {
  return isChosenByUser() ? [] : [FLAG];
}

/** For that process. Handlers may pass its flags on to a thread, which would refuse this one. */
export function hideYoungGenerationFlag(): void {
  if (process.execArgv[0] === FLAG) process.execArgv.shift();
}

/**
 * For a process that is running already, and can no longer set the size. Node 24's V8 can be told to stop growing it,
 * and to collect the old generation when it has grown by half, where it might otherwise grow fourfold.
 */
export function limitHeapGrowth(): void {
  if (isChosenByUser() || !process.versions.v8.startsWith('13.')) return;
  setFlagsFromString('--heap-growing-percent=50');
  let isFull = false;
  new PerformanceObserver(() => {
    const bytes = getHeapSpaceStatistics().find(({ space_name }) => space_name === 'new_space')?.space_size ?? 0;
    if (isFull === bytes >= 2 * SEMI_SPACE_MB * 2 ** 20) return;
    isFull = !isFull;
    setFlagsFromString(`--semi-space-growth-factor=${isFull ? 1 : 2}`);
  }).observe({ type: 'gc' });
}
