import { execFile, spawnSync } from 'node:child_process';
import { mkdirSync, statfsSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import type { Defer } from '../../../test/services/program.js';
import type { FaultKind } from '../fault.js';

/** A tmpfs takes memory only for what it holds. A run can go far past its planned operations, while its faults catch up. */
const MEGABYTES = 12_000;
const SPARE_MEGABYTES = 32;

export interface Disk {
  path: string;
  /** Keeps the disk full for `ms`. Unset if the user may not mount a tmpfs, in which case `path` is a plain folder. */
  fill?(ms: number): Promise<void>;
}

/** Mounts a separate tmpfs at `path`, so that filling it affects nothing else. */
export function smallDisk(path: string, defer: Defer): Disk {
  mkdirSync(path);
  if (spawnSync('mount', ['-t', 'tmpfs', '-o', `size=${MEGABYTES}m`, 'raincheck-faults', path]).status !== 0)
    return { path };
  // Unmount lazily, since a process that was just killed may still have a file open.
  defer(() => spawnSync('umount', ['--lazy', path]));
  const filler = join(path, 'filler');
  const resize = (to: number) => promisify(execFile)('mount', ['-o', `remount,size=${to}m`, path]);

  /** Shrinks the disk to little more than is in use, so that filling a large one takes no time or memory. */
  async function shrink(triesLeft = 5): Promise<void> {
    const { blocks, bfree, bsize } = statfsSync(path);
    const usedMegabytes = Math.ceil(((blocks - bfree) * bsize) / 2 ** 20);
    // This fails if the files have outgrown the spare room meanwhile.
    await resize(usedMegabytes + SPARE_MEGABYTES).catch((error: unknown) => {
      if (triesLeft === 0) throw error;
      return shrink(triesLeft - 1);
    });
  }

  async function fill(ms: number): Promise<void> {
    await shrink();
    const over = performance.now() + ms;
    // Repeat, to fill any space that is freed meanwhile. `dd` is expected to fail when the disk is full.
    do {
      const args = ['if=/dev/zero', `of=${filler}`, 'bs=1M', `count=${MEGABYTES}`, 'oflag=append', 'conv=notrunc'];
      if (statfsSync(path).bavail > 0) await promisify(execFile)('dd', args).catch(() => undefined);
      await sleep(100);
    } while (performance.now() < over);
    await rm(filler, { force: true });
    await resize(MEGABYTES);
  }
  return { path, fill };
}

export function diskFaults(under: string, { fill }: Disk): FaultKind[] {
  return fill ? [[`disk full under ${under}`, 3, (random) => fill(random.between(500, 1500))]] : [];
}
