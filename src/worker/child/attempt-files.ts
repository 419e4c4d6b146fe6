/** Where a handler's process keeps and reads files: in `--files` itself, or through a gateway. */
import type { ByteRange, Files } from '../../files/files.js';
import { type FileAddress, folderKey, newFileToken, type StoredFile } from '../../files/layout.js';
import type { LocatedFile } from '../../steps/host.js';
import type { Job } from '../messages.js';

export interface NewFile extends Pick<StoredFile, 'name' | 'type'> {
  chunks: AsyncIterable<Uint8Array>;
  /** The handler gave it whole, so it is in memory already. */
  isWhole: boolean;
}

export interface AttemptFiles {
  put(job: Job, file: NewFile, signal: AbortSignal): Promise<Pick<StoredFile, 'token' | 'size'>>;
  /** The range lies within the file. */
  read(job: Job, file: LocatedFile & FileAddress, range: ByteRange, signal: AbortSignal): AsyncIterable<Uint8Array>;
  /** False only if a file that the attempt made is known to have gone. */
  stillHas(job: Job, token: string): Promise<boolean>;
}

export function directFiles(files: Files): AttemptFiles {
  return {
    async put(job, { chunks }, signal) {
      const token = newFileToken();
      return { token, size: await files.put(`${folderKey(job.storeId, job)}/${token}`, chunks, signal) };
    },
    read: (_job, { key }, range) => files.read(key, range),
    stillHas: (job, token) => files.has(`${folderKey(job.storeId, job)}/${token}`).catch(() => true),
  };
}
