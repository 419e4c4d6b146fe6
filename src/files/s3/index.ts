import { randomUUID } from 'node:crypto';
import { messageOf, SetupError } from '../../protocol/errors.js';
import type { Files } from '../files.js';
import { Bucket } from './bucket.js';
import { S3Failure } from './failure.js';
import { objectPages, uploadPages } from './listing.js';
import { readLocation } from './location.js';
import { abandon, upload } from './upload.js';
import { textElement } from './xml.js';

const LINK_SECONDS = 300;

const CHECK_KEYS = 'Check AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and AWS_SESSION_TOKEN';
const CHECK_REGION = 'Check ?region= in --files, or AWS_REGION.';
const FIXES: Record<string, string> = {
  NoSuchBucket: 'Create the bucket, or name another with --files.',
  AccessDenied: `${CHECK_KEYS}, and that they have the rights listed in docs/files.md.`,
  PermanentRedirect: CHECK_REGION,
  AuthorizationHeaderMalformed: CHECK_REGION,
};

export function s3Files(text: string): Files {
  const location = readLocation(text, process.env);
  const bucket = new Bucket(location);
  /** The slash keeps `a` from reaching `ab`. */
  const under = (folder: string): string => `${location.prefix}${folder}/`;

  return {
    check: () => tryRights(bucket, under(`check-${randomUUID()}`)).catch(refuseToStart),

    put: (key, data, signal) => upload(bucket, location.prefix + key, data, signal),

    async get(key, { type, disposition }) {
      const query = {
        'response-content-type': type,
        'response-content-disposition': disposition,
        'response-cache-control': 'private, no-cache',
      };
      return { redirect: await bucket.presign(location.prefix + key, query, LINK_SECONDS) };
    },

    mark: async (key) => void (await bucket.call({ method: 'PUT', key: location.prefix + key, body: Buffer.alloc(0) })),

    async has(key) {
      const whole = location.prefix + key;
      for await (const keys of objectPages(bucket, whole)) if (keys.includes(whole)) return true;
      return false;
    },

    remove: (folder) => removeAll(bucket, under(folder)),

    async *folders(store) {
      const prefix = under(store);
      // Whole keys are listed, since by delimiter some servers go on naming a folder that has been emptied.
      const namesIn = (keys: string[]): Set<string> =>
        new Set(keys.map((key) => key.slice(prefix.length).split('/')[0] as string));
      for await (const keys of objectPages(bucket, prefix)) yield* namesIn(keys);
      for await (const uploads of uploadPages(bucket, prefix)) yield* namesIn(uploads.map(({ key }) => key));
    },
  };
}

/** Uploads go first, so that none can become an object behind the listing's back. */
async function removeAll(bucket: Bucket, prefix: string): Promise<boolean> {
  let found = false;
  for await (const uploads of uploadPages(bucket, prefix)) {
    found ||= uploads.length > 0;
    for (const unfinished of uploads) await abandon(bucket, unfinished);
  }
  for await (const keys of objectPages(bucket, prefix)) {
    if (keys.length === 0) continue;
    found = true;
    const objects = keys.map((key) => `<Object>${textElement('Key', key)}</Object>`).join('');
    const body = Buffer.from(`<Delete><Quiet>true</Quiet>${objects}</Delete>`);
    await bucket.call({ method: 'POST', query: { delete: '' }, body, expect: 'DeleteResult' });
  }
  return found;
}

/** It lists before it writes, since some servers meet a write to a mistyped bucket by making it. */
async function tryRights(bucket: Bucket, prefix: string): Promise<void> {
  await objectPages(bucket, prefix).next();
  await bucket.call({ method: 'PUT', key: `${prefix}empty`, body: Buffer.alloc(0) });
  await removeAll(bucket, prefix);
}

function refuseToStart(error: unknown): never {
  const code = error instanceof S3Failure && !error.passing ? error.code : undefined;
  const fix = code
    ? (FIXES[code] ?? `${CHECK_KEYS}.`)
    : 'Check that it is up, and its address: ?endpoint= in --files, AWS_ENDPOINT_URL_S3 or AWS_ENDPOINT_URL.';
  throw new SetupError(`${messageOf(error)} ${fix}`);
}
