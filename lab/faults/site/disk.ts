import { execFile, spawnSync } from 'node:child_process';
import { mkdirSync, statfsSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import type { Defer } from '../../../test/services/program.js';
import type { FaultKind } from '../fault.js';

export interface Disk {
  path: string;
  /** Keeps the disk full for `ms`. Unset if the user may not mount a tmpfs, in which case `path` is a plain folder. */
  fill?(ms: number): Promise<void>;
}

/** Mounts a separate tmpfs at `path`, so that filling it affects nothing else. */
export function smallDisk(path: string, megabytes: number, defer: Defer): Disk {
  mkdirSync(path);
  if (spawnSync('mount', ['-t', 'tmpfs', '-o', `size=${megabytes}m`, 'raincheck-faults', path]).status !== 0)
    return { path };
  // Unmount lazily, since a process that was just killed may still have a file open.
  defer(() => spawnSync('umount', ['--lazy', path]));
  const filler = join(path, 'filler');

  async function fill(ms: number): Promise<void> {
    const over = performance.now() + ms;
    // Repeat, to fill any space that is freed meanwhile. `dd` is expected to fail when the disk is full.
    do {
      const args = ['if=/dev/zero', `of=${filler}`, 'bs=1M', `count=${megabytes}`, 'oflag=append', 'conv=notrunc'];
      if (statfsSync(path).bavail > 0) await promisify(execFile)('dd', args).catch(() => undefined);
      await sleep(100);
    } while (performance.now() < over);
    await rm(filler, { force: true });
  }
  return { path, fill };
}

export function diskFaults(under: string, { fill }: Disk): FaultKind[] {
  return fill ? [[`disk full under ${under}`, 3, (random) => fill(random.between(500, 1500))]] : [];
}
