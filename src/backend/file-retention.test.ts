import { expect, onTestFinished, test, vi } from 'vitest';
import { tempFolder } from '../../test/rig/process.js';
import { diskFiles } from '../files/disk.js';
import { folderKey, newUploadFence } from '../files/layout.js';
import { randomId } from '../lifecycle/ids.js';
import { openMemoryStore } from '../store/sqlite/index.js';
import { FileRetention, STALE_UPLOAD_MS } from './file-retention.js';

async function open() {
  const store = await openMemoryStore({ namespace: 'test' });
  onTestFinished(() => store.close());
  const files = diskFiles(tempFolder());
  return { store, files, retention: new FileRetention(store, files, { warn() {} }) };
}

test('a write that lands after its folder was removed is swept too', async () => {
  const { store, files, retention } = await open();
  const [attempt, upload] = [
    { id: randomId(), fence: '1-1-a' },
    { id: randomId(), fence: newUploadFence() },
  ];
  await retention.discardStopped(attempt);
  await retention.forgetUpload(upload, true);

  const keys = [attempt, upload].map((each) => `${folderKey(store.id, each)}/late`);
  for (const key of keys) await files.mark(key);
  await retention.discardOrphans(new AbortController().signal);
  await retention.discardStaleUploads(Date.now() + 2 * STALE_UPLOAD_MS);
  expect(await Promise.all(keys.map(files.has))).toEqual([false, false]);
});

test.for([
  ["an attempt's folder", '1-1-a', 'file'],
  ['a marked folder of uploads', newUploadFence(), 'kept'],
])('%s that a late marker makes again is swept, even if its writer has lost the store', async ([, fence, name]) => {
  const { store, files, retention } = await open();
  const attempt = { id: randomId(), fence };
  const folder = folderKey(store.id, attempt);
  await files.mark(`${folder}/${name}`);
  await retention.discardRemoved([attempt]);

  vi.spyOn(store, 'get').mockRejectedValueOnce(new Error('cut off'));
  await retention.keep(attempt);
  expect(await files.has(folder)).toBe(true);
  await retention.discardOrphans(new AbortController().signal);
  expect(await files.has(folder)).toBe(false);
});
