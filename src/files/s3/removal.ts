import type { Bucket } from './bucket.js';
import { objectPages, uploadPages } from './listing.js';
import { abortUpload, MARKER_SUFFIX } from './upload.js';
import { textElement } from './xml.js';

/** Aborts uploads first, so that none can complete after the objects are listed. False if there was nothing. */
export async function removeAll(bucket: Bucket, prefix: string): Promise<boolean> {
  let found = await abortUploads(bucket, prefix);
  for await (const keys of objectPages(bucket, prefix)) {
    found ||= keys.length > 0;
    const marked = keys.filter((key) => key.endsWith(MARKER_SUFFIX)).map((key) => key.slice(0, -MARKER_SUFFIX.length));
    for (const key of marked) await abortUploads(bucket, key);
    // A marked upload may have completed since the listing.
    await deleteObjects(bucket, marked);
    await deleteObjects(bucket, keys);
  }
  return found;
}

async function abortUploads(bucket: Bucket, prefix: string): Promise<boolean> {
  let found = false;
  for await (const uploads of uploadPages(bucket, prefix)) {
    found ||= uploads.length > 0;
    for (const unfinished of uploads) await abortUpload(bucket, unfinished);
  }
  return found;
}

/** S3 takes up to 1,000, which is a page. */
async function deleteObjects(bucket: Bucket, keys: string[]): Promise<void> {
  if (keys.length === 0) return;
  const objects = keys.map((key) => `<Object>${textElement('Key', key)}</Object>`).join('');
  const body = Buffer.from(`<Delete><Quiet>true</Quiet>${objects}</Delete>`);
  await bucket.call({ method: 'POST', query: { delete: '' }, body, expect: 'DeleteResult' });
}
