import { constants, createReadStream, type Stats } from 'node:fs';
import { access, stat } from 'node:fs/promises';
import { messageOf, SetupError } from '../../protocol/errors.js';

const CHUNK_BYTES = 256 * 1024;

/** Checks, before anything is sent, that the path given to `flag` can be read. */
export async function statReadable(path: string, flag: string): Promise<Stats> {
  const stats = await access(path, constants.R_OK)
    .then(() => stat(path))
    .catch((error: NodeJS.ErrnoException) => {
      const cause = error.code === 'ENOENT' ? 'there is no such file' : messageOf(error);
      throw new SetupError(`Cannot read "${path}" (${cause}). Check the path given to ${flag}.`);
    });
  if (stats.isDirectory()) throw new SetupError(`"${path}" is a folder. Give ${flag} a file.`);
  return stats;
}

/** Fails unless the file still has this size, which the server has been told. */
export async function* readExactly(path: string, size: number): AsyncGenerator<Buffer> {
  let read = 0;
  try {
    for await (const chunk of createReadStream(path, { highWaterMark: CHUNK_BYTES })) {
      read += chunk.length;
      if (read > size) break;
      yield chunk;
    }
  } catch (error) {
    throw new SetupError(`Cannot read "${path}" (${messageOf(error)}).`);
  }
  if (read !== size) throw new SetupError(`"${path}" changed while it was being sent. Submit it once it is complete.`);
}
