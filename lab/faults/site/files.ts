/** Where a site keeps its files. */
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { type Defer, newFolder } from '../../../test/services/program.js';
import type { FaultKind } from '../fault.js';
import { diskFaults, smallDisk } from './disk.js';

export interface FilesSite {
  /** `RAINCHECK_FILES`, and any keys that go with it. */
  env: Record<string, string>;
  faults: FaultKind[];
  /** The names of the folders that hold a file or part of one. Each begins with its operation's id, or `upload-`. */
  folders(): Promise<string[]>;
  /** Describes the faults that cannot be injected on this machine. */
  skipped?: string;
}

export type OpenFiles = (defer: Defer) => Promise<FilesSite>;

export const onDisk: OpenFiles = async (defer) => {
  const disk = smallDisk(join(newFolder(defer), 'files'), defer);
  return {
    env: { RAINCHECK_FILES: disk.path },
    faults: diskFaults('files', disk),
    folders: async () => readdirSync(disk.path).flatMap((store) => readdirSync(join(disk.path, store))),
    skipped: disk.fill ? undefined : 'full disks (this user may not mount a tmpfs)',
  };
};
