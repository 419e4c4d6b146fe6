import { timingSafeEqual } from 'node:crypto';
import type { Backend } from '../../backend/backend.js';
import type { ByteRange, Download, Presentation } from '../../files/files.js';
import { folderKey, type StoredFile, urlName } from '../../files/layout.js';
import { isId } from '../../lifecycle/ids.js';
import { RaincheckError } from '../../protocol/errors.js';

export interface FoundFile extends StoredFile {
  download(presentation: Presentation, range?: ByteRange): Promise<Download>;
}

/** Only a succeeded operation lists files, and only those of the attempt that succeeded. */
export async function findFile({ store, files }: Backend, id: string, token: string, name: string): Promise<FoundFile> {
  const [record] = isId(id) && /^[\w-]{32}$/.test(token) ? await store.get([id]) : [];
  const listed = JSON.parse(record?.files ?? '[]') as StoredFile[];
  const file = listed.find((candidate) => timingSafeEqual(Buffer.from(candidate.token), Buffer.from(token)));
  if (!file || !record?.fence || urlName(file.name) !== name) {
    throw new RaincheckError('not_found', 'There is no such file. A link works only while its operation is kept.');
  }
  const key = `${folderKey(store.id, { id, fence: record.fence })}/${token}`;
  return {
    ...file,
    download: async (presentation, range) => {
      const download = await files?.get(key, presentation, range);
      if (download) return download;
      throw new RaincheckError(
        'not_found',
        'The file is not where this server looks. Give every server and worker the same --files.',
      );
    },
  };
}
