/** Clocks that can be made to jump. */
import { existsSync, readdirSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

export interface Clock {
  jump(ms: number): void;
  /** How long a process can take to see a jump. */
  lagMs: number;
}

/** A clock for the processes whose FAULTS_CLOCK is `path`. `instrumented/preload.cjs` applies it. */
export function processClock(path: string): Clock & { path: string } {
  const shift = new Float64Array(1);
  writeFileSync(path, shift);
  return {
    path,
    lagMs: 0,
    jump(ms) {
      shift[0] = (shift[0] as number) + ms;
      writeFileSync(path, shift, { flag: 'r+' });
    },
  };
}

/** A clock for a server that is started with the returned `env`. Undefined if libfaketime is not installed. */
export function serverClock(path: string): (Clock & { env: Record<string, string> }) | undefined {
  const library = readdirSync('/usr/lib')
    .map((folder) => join('/usr/lib', folder, 'faketime/libfaketime.so.1'))
    .find((candidate) => existsSync(candidate));
  if (!library) return undefined;
  let seconds = 0;
  const jump = (ms: number): void => {
    seconds += ms / 1000;
    writeFileSync(`${path}.new`, `${seconds < 0 ? '' : '+'}${seconds.toFixed(3)}\n`);
    renameSync(`${path}.new`, path);
  };
  jump(0);
  const env = {
    LD_PRELOAD: library,
    FAKETIME_TIMESTAMP_FILE: path,
    FAKETIME_CACHE_DURATION: '1',
    FAKETIME_DONT_FAKE_MONOTONIC: '1',
    NO_FAKE_STAT: '1',
  };
  return { env, jump, lagMs: 2000 };
}
