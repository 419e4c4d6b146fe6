/** Clocks that can be made to jump. */
import { execFileSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { ROOT } from '../../../test/rig/raincheck.js';

export interface Clock {
  jump(ms: number): void;
}

/** A clock for the processes whose FAULTS_CLOCK is `path`. `instrumented/preload.cjs` applies it. */
export function processClock(path: string): Clock & { path: string } {
  const shift = new Float64Array(1);
  writeFileSync(path, shift);
  return {
    path,
    jump(ms) {
      shift[0] = (shift[0] as number) + ms;
      writeFileSync(path, shift, { flag: 'r+' });
    },
  };
}

/** A clock for a server that is started with the returned `env`. Its files go in `folder`. */
export function serverClock(folder: string): Clock & { env: Record<string, string> } {
  const library = join(folder, 'shifted-clock.so');
  execFileSync('cc', ['-shared', '-fPIC', '-O2', '-o', library, join(ROOT, 'lab/faults/site/shifted-clock.c')]);
  const { path, jump } = processClock(join(folder, 'clock'));
  return { jump, env: { LD_PRELOAD: library, FAULTS_CLOCK: path } };
}
