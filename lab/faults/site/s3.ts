/** Files on S3: a MinIO behind a proxy that all gateways, workers and callers share. */
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { existsSync, readdirSync, watch } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { MARKER_SUFFIX } from '../../../src/files/s3/upload.js';
import { behindProxy } from '../../../test/services/proxy.js';
import { type S3Server, startMinio } from '../../../test/services/s3.js';
import { briefly, type Inject, pastLease } from '../fault.js';
import type { OpenFiles } from './files.js';

/** How long a kill waits for an upload to begin. */
const AMBUSH_MS = 5000;

export const onS3: OpenFiles = async (defer) => {
  const s3 = await startMinio(defer);
  const { url, link } = await behindProxy(defer, s3.endpoint);

  const kill: Inject = async (random, struck) => {
    // MinIO writes a multipart upload under `multipart`, and any other under `tmp`.
    if (await changes(internal(s3, 'multipart'))) await sleep(random.between(0, 100));
    else await changes(internal(s3, 'tmp'));
    struck();
    await s3.kill();
    await sleep(briefly(random));
    await s3.restart();
  };
  const freeze: Inject = async (random) => {
    s3.freeze();
    // Sometimes for longer than the 10 s that Raincheck gives a call.
    await sleep(random.chance(0.2) ? 12_000 : pastLease(random));
    s3.thaw();
  };
  return {
    env: { ...s3.env, AWS_ENDPOINT_URL_S3: new URL(url).origin, RAINCHECK_FILES: `s3://${s3.bucket}` },
    faults: [
      ['S3 killed', 5, kill],
      ['S3 paused', 1.5, freeze],
      ['S3 connections cut', 2, (random) => link.cut(briefly(random))],
      ["S3 write's reply lost", 1.5, (random) => link.dropReplies(/^(PUT|POST) /, briefly(random))],
    ],
    async folders() {
      const keys = await s3.objects('');
      const folders = keys.map((key) => key.split('/')[1]);
      return [...new Set([...folders, ...foldersOfUnfinished(s3, keys)])];
    },
  };
};

const internal = (s3: S3Server, name: string): string => join(s3.data, '.minio.sys', name);

/** Resolves to whether the folder changed within `AMBUSH_MS`. */
async function changes(folder: string): Promise<boolean> {
  const watcher = watch(folder);
  const changed = once(watcher, 'change', { signal: AbortSignal.timeout(AMBUSH_MS) });
  return changed.then(Boolean, () => false).finally(() => watcher.close());
}

/**
 * After a restart MinIO lists an unfinished upload only by its exact key, so this reads its disk, where each is under
 * the hash of its key. One whose marker has gone can never be found again, and is named by that hash.
 */
function foldersOfUnfinished(s3: S3Server, keys: string[]): string[] {
  const hashOf = (key: string): string => createHash('sha256').update(`${s3.bucket}/${key}`).digest('hex');
  const marked = keys.filter((key) => key.endsWith(MARKER_SUFFIX)).map((key) => key.slice(0, -MARKER_SUFFIX.length));
  const folders = new Map(marked.map((key) => [hashOf(key), key.split('/')[1]]));
  const root = internal(s3, 'multipart');
  const uploadsOf = (hash: string): string[] => {
    try {
      return readdirSync(join(root, hash));
    } catch {
      // It has just been completed or aborted.
      return [];
    }
  };
  return readdirSync(root)
    .filter((hash) => uploadsOf(hash).some((upload) => existsSync(join(root, hash, upload, 'xl.meta'))))
    .map((hash) => folders.get(hash) ?? `unfinished-upload-${hash}`);
}
