import { timingSafeEqual } from 'node:crypto';
import type { Backend } from '../../backend/backend.js';
import type { ByteRange, Download, Presentation } from '../../files/files.js';
import { folderKey, type StoredFile, urlName } from '../../files/layout.js';
import { isId } from '../../lifecycle/ids.js';
import { RaincheckError } from '../../protocol/errors.js';
import { fileEntryName } from '../../steps/records.js';
import type { Store } from '../../store/store.js';

export interface FoundFile extends StoredFile {
  download(presentation: Presentation, range?: ByteRange): Promise<Download>;
}

export async function findFile({ store, files }: Backend, id: string, token: string, name: string): Promise<FoundFile> {
  const found = isId(id) && /^[\w-]{32}$/.test(token) ? await lookUp(store, id, token) : undefined;
  if (!found || urlName(found.name) !== name) {
    throw new RaincheckError('not_found', 'There is no such file. A link works only while its operation is kept.');
  }
  const { fence, ...file } = found;
  const key = `${folderKey(store.id, { id, fence })}/${token}`;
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

/** An operation serves the files of the attempt that succeeded, and those that its steps have stored. */
async function lookUp(store: Store, id: string, token: string): Promise<(StoredFile & { fence: string }) | undefined> {
  const [record] = await store.get([id]);
  const listed = JSON.parse(record?.files ?? '[]') as StoredFile[];
  const file = listed.find((candidate) => timingSafeEqual(Buffer.from(candidate.token), Buffer.from(token)));
  if (file && record?.fence) return { ...file, fence: record.fence };
  if (!record?.folders) return undefined;
  const [entry] = (await store.readJournal({ id, names: [fileEntryName(token)] })).entries;
  return entry && JSON.parse(entry.text);
}
