import { expect, onTestFinished, test } from 'vitest';
import { tempFolder } from '../../test/rig/process.js';
import { diskFiles } from '../files/disk.js';
import { folderKey, newUploadFence } from '../files/layout.js';
import { randomId } from '../lifecycle/ids.js';
import { openMemoryStore } from '../store/sqlite/index.js';
import { FileRetention, STALE_UPLOAD_MS } from './file-retention.js';

test('a write that lands after its folder was removed is swept too', async () => {
  const store = await openMemoryStore({ namespace: 'test' });
  onTestFinished(() => store.close());
  const files = diskFiles(tempFolder());
  const retention = new FileRetention(store, files, console);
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
