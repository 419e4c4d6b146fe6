import { createReadStream, createWriteStream } from 'node:fs';
import { access, constants, mkdir, open, opendir, rm, stat } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { messageOf, SetupError } from '../protocol/errors.js';
import type { Files } from './files.js';
import { makeFolder } from './make-folder.js';
import { untilAborted } from './until-aborted.js';

export function diskFiles(root: string): Files {
  return {
    bufferBytes: 0,

    async check() {
      try {
        await makeFolder(root);
        await access(root, constants.W_OK | constants.X_OK);
      } catch (error) {
        throw new SetupError(
          `Cannot write to the files folder ${root} (${messageOf(error)}). Choose another with --files.`,
        );
      }
    },

    async put(key, data, signal) {
      const path = join(root, key);
      await mkdir(dirname(path), { recursive: true });
      const file = createWriteStream(path, { flush: true });
      await pipeline(untilAborted(data, signal), file, { signal });
      // A new file survives a crash only if the folders above it are synced too.
      await Promise.all([dirname(path), dirname(dirname(path)), root].map(syncFolder));
      return file.bytesWritten;
    },

    async get(key, _presentation, range) {
      const file = await open(join(root, key)).catch(unlessMissing);
      return file && { stream: file.createReadStream(range) };
    },

    async *read(key, range) {
      yield* createReadStream(join(root, key), range);
    },

    mark: async (key) => void (await mkdir(join(root, key), { recursive: true })),

    has: (key) => exists(join(root, key)),

    async remove(prefix) {
      const found = await exists(join(root, prefix));
      if (found) await rm(join(root, prefix), { recursive: true, force: true, maxRetries: 2 });
      return found;
    },

    async *folders(store) {
      for await (const entry of (await opendir(join(root, store)).catch(unlessMissing)) ?? []) yield entry.name;
    },
  };
}

async function exists(path: string): Promise<boolean> {
  return (await stat(path).catch(unlessMissing)) !== undefined;
}

function unlessMissing(error: NodeJS.ErrnoException): undefined {
  if (error.code !== 'ENOENT') throw error;
  return undefined;
}

async function syncFolder(path: string): Promise<void> {
  if (process.platform === 'win32') return; // Windows cannot sync a folder.
  const folder = await open(path);
  await folder.sync().finally(() => folder.close());
}
