import { timingSafeEqual } from 'node:crypto';
import type { ByteRange, Download, Files, Presentation } from '../files/files.js';
import { folderKey, type StoredFile, urlName } from '../files/layout.js';
import { isId } from '../lifecycle/ids.js';
import { RaincheckError } from '../protocol/errors.js';
import type { Store } from '../store/store.js';

export interface FoundFile extends StoredFile {
  download(presentation: Presentation, range?: ByteRange): Promise<Download>;
}

/** Ties files to the store, which alone says whose files may be served. */
export class AttemptFiles {
  /** `files` is unset where no place for files has been named. */
  constructor(
    private readonly store: Store,
    private readonly files: Files | undefined,
  ) {}

  /** Only a succeeded operation lists files, and only those of the attempt that succeeded. */
  async find(id: string, token: string, name: string): Promise<FoundFile> {
    const [record] = isId(id) && /^[\w-]{32}$/.test(token) ? await this.store.get([id]) : [];
    const listed = JSON.parse(record?.files ?? '[]') as StoredFile[];
    const file = listed.find((candidate) => timingSafeEqual(Buffer.from(candidate.token), Buffer.from(token)));
    if (!file || !record?.fence || urlName(file.name) !== name) {
      throw new RaincheckError('not_found', 'There is no such file. A link works only while its operation is kept.');
    }
    const key = `${folderKey(this.store.id, { id, fence: record.fence })}/${token}`;
    return {
      ...file,
      download: async (presentation, range) => {
        const download = await this.files?.get(key, presentation, range);
        if (download) return download;
        throw new RaincheckError(
          'not_found',
          'The file is not where this server looks. Give every server and worker the same --files.',
        );
      },
    };
  }
}
