import { timingSafeEqual } from 'node:crypto';
import type { Backend } from '../../backend/backend.js';
import type { ByteRange, Download, Presentation } from '../../files/files.js';
import {
  type FileAddress,
  folderKey,
  isFileToken,
  isUploadFence,
  linkTo,
  type StoredFile,
  uploadKey,
  urlName,
} from '../../files/layout.js';
import { refuseOutage } from '../../files/outage.js';
import { isId } from '../../lifecycle/ids.js';
import { RaincheckError } from '../../protocol/errors.js';
import type { FileLink } from '../../protocol/wire.js';
import type { LocatedFile } from '../../steps/host.js';
import { fileEntryName } from '../../steps/records.js';
import type { OperationRecord, Store } from '../../store/store.js';
import { uploadsIn } from '../../task/stored-input.js';

export interface FoundFile extends StoredFile {
  download(presentation: Presentation, range?: ByteRange): Promise<Download>;
  read(): AsyncIterable<Uint8Array>;
}

type KeptFile = StoredFile & LocatedFile;

export async function findFile({ store, files, log }: Backend, address: FileAddress | undefined): Promise<FoundFile> {
  const found = address && (await locateFile(store, undefined, address));
  if (!found)
    throw new RaincheckError('not_found', 'There is no such file. A link works only while its operation is kept.');
  const { key, ...file } = found;
  return {
    ...file,
    async *read() {
      if (!files) throw misplaced();
      try {
        if (file.size > 0) yield* files.read(key, { start: 0, end: file.size - 1 });
      } catch (error) {
        refuseOutage(log)(error);
      }
    },
    download: async (presentation, range) => {
      const download = await files?.get(key, presentation, range);
      if (download) return download;
      throw misplaced();
    },
  };
}

/** With a `tenant`, another tenant's file is not found. */
export async function locateFile(
  store: Store,
  tenant: string | undefined,
  { id, token, name }: FileAddress,
): Promise<KeptFile | undefined> {
  const [record] = isId(id) && isFileToken(token) ? await store.get([id]) : [];
  if (!record || (tenant !== undefined && record.tenant !== tenant)) return undefined;
  const file =
    ofSuccess(store, record, token) ?? (await ofStep(store, record, token)) ?? (await uploaded(store, record, token));
  return file && urlName(file.name) === name ? file : undefined;
}

export async function uploadLinksOf(store: Store, { id, folders }: OperationRecord): Promise<Record<string, FileLink>> {
  if (!folders?.some(isUploadFence)) return {};
  const [{ input = '' } = {}] = await store.get([id], { input: true });
  return Object.fromEntries(Object.entries(uploadsIn(input)).map(([part, file]) => [part, linkTo(id, file)]));
}

function ofSuccess(store: Store, { id, fence, files = '[]' }: OperationRecord, token: string): KeptFile | undefined {
  const file = (JSON.parse(files) as StoredFile[]).find((candidate) => hasToken(candidate, token));
  return file && fence ? { ...file, key: `${folderKey(store.id, { id, fence })}/${token}` } : undefined;
}

async function ofStep(
  store: Store,
  { id, folders = [] }: OperationRecord,
  token: string,
): Promise<KeptFile | undefined> {
  if (folders.every(isUploadFence)) return undefined;
  const [entry] = (await store.readJournal({ id, names: [fileEntryName(token)] })).entries;
  if (!entry) return undefined;
  const { fence, name, type, size } = JSON.parse(entry.text) as StoredFile & { fence: string };
  return { token, name, type, size, key: `${folderKey(store.id, { id, fence })}/${token}` };
}

async function uploaded(store: Store, { id, folders }: OperationRecord, token: string): Promise<KeptFile | undefined> {
  const fence = folders?.find(isUploadFence);
  if (!fence) return undefined;
  const [{ input = '' } = {}] = await store.get([id], { input: true });
  const [part, file] = Object.entries(uploadsIn(input)).find(([, candidate]) => hasToken(candidate, token)) ?? [];
  return file && { ...file, key: uploadKey(store.id, fence, part as string) };
}

function misplaced(): RaincheckError {
  return new RaincheckError(
    'not_found',
    'The file is not where this server looks. Give every server and worker the same --files.',
  );
}

function hasToken(file: StoredFile, token: string): boolean {
  return timingSafeEqual(Buffer.from(file.token), Buffer.from(token));
}
