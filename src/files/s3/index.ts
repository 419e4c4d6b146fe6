import { randomUUID } from 'node:crypto';
import { messageOf, SetupError } from '../../protocol/errors.js';
import type { Files } from '../files.js';
import { Bucket } from './bucket.js';
import { openCredentials } from './credentials.js';
import { S3Failure } from './failure.js';
import { objectPages, uploadPages } from './listing.js';
import { readLocation } from './location.js';
import { partSizeFor } from './parts.js';
import { removeAll } from './removal.js';
import { PARTS_AT_ONCE, upload } from './upload.js';

const LINK_SECONDS = 300;
/** Each piece is one call, so a failure repeats little, and a slow reader holds no connection open. */
const READ_BYTES = 4 * 2 ** 20;

const CHECK_REGION = 'Check ?region= in --files, or AWS_REGION.';
const FIXES: Record<string, string> = {
  NoSuchBucket: 'Create the bucket, or name another with --files.',
  PermanentRedirect: CHECK_REGION,
  AuthorizationHeaderMalformed: CHECK_REGION,
};

export async function s3Files(text: string, maxFileBytes: number): Promise<Files> {
  const location = readLocation(text, process.env);
  const credentials = await openCredentials(location.region);
  const bucket = new Bucket(location, credentials);
  /** The final slash keeps the prefix `a` from matching `ab`. */
  const under = (folder: string): string => `${location.prefix}${folder}/`;

  return {
    bufferBytes: PARTS_AT_ONCE * partSizeFor(maxFileBytes),

    async check() {
      await credentials.current().catch((error: unknown) => Promise.reject(new SetupError(messageOf(error))));
      const prefix = under(`check-${randomUUID()}`);
      await checkPermissions(bucket, prefix).catch((error: unknown) => throwSetupError(error, credentials.advice));
    },

    put: (key, data, signal) => upload(bucket, location.prefix + key, data, partSizeFor(maxFileBytes), signal),

    async get(key, { type, disposition }) {
      const query = {
        'response-content-type': type,
        'response-content-disposition': disposition,
        'response-cache-control': 'private, no-cache',
      };
      return { redirect: await bucket.presign(location.prefix + key, query, LINK_SECONDS) };
    },

    async *read(key, { start, end }) {
      for (let from = start; from <= end; from += READ_BYTES) {
        const range = { start: from, end: Math.min(end, from + READ_BYTES - 1) };
        // A slow network may need longer than a call's usual deadline. A silent one still times out.
        const signal = new AbortController().signal;
        yield (await bucket.call({ method: 'GET', key: location.prefix + key, range, signal })).bytes;
      }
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
      // Lists whole keys, since in a listing by delimiter some servers still name a folder that has been emptied.
      const namesIn = (keys: string[]): Set<string> =>
        new Set(keys.map((key) => key.slice(prefix.length).split('/')[0] as string));
      for await (const keys of objectPages(bucket, prefix)) yield* namesIn(keys);
      for await (const uploads of uploadPages(bucket, prefix)) yield* namesIn(uploads.map(({ key }) => key));
    },
  };
}

/** Lists before it writes, since some servers create a mistyped bucket on the first write to it. */
async function checkPermissions(bucket: Bucket, prefix: string): Promise<void> {
  await objectPages(bucket, prefix).next();
  await bucket.call({ method: 'PUT', key: `${prefix}empty`, body: Buffer.alloc(0) });
  await removeAll(bucket, prefix);
}

function throwSetupError(error: unknown, keysAdvice: string): never {
  const code = error instanceof S3Failure && !error.retriable ? error.code : undefined;
  const rights = code === 'AccessDenied' ? ', and that they have the rights listed in docs/files.md' : '';
  const fix = code
    ? (FIXES[code] ?? `${keysAdvice}${rights}.`)
    : 'Check that it is up, and its address: ?endpoint= in --files, AWS_ENDPOINT_URL_S3 or AWS_ENDPOINT_URL.';
  throw new SetupError(`${messageOf(error)} ${fix}`);
}
