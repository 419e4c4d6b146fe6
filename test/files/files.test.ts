/** One file runs all of these, so that they share their servers. */
import { randomUUID } from 'node:crypto';
import { afterAll, afterEach, beforeAll, beforeEach, describe, vi } from 'vitest';
import { openFiles } from '../../src/files/open.js';
import { tempFolder } from '../rig/process.js';
import { forSuite } from '../rig/suite.js';
import { scope } from '../services/program.js';
import { MINIO, type S3Server, startMinio, startSeaweed, WEED } from '../services/s3.js';
import { conformance } from './conformance.js';
import { s3Calls, s3Pages } from './s3-calls.js';
import { s3Credentials } from './s3-credentials.js';
import { s3Deployment, s3Refusals } from './s3-deployment.js';
import { useAws } from './use-aws.js';

const { defer, cleanUp } = scope();
afterAll(cleanUp);
afterEach(() => void vi.useRealTimers());

// It gets ready while the other tests run.
const seaweed = WEED ? startSeaweed(defer) : undefined;

describe('on disk', () => conformance(() => openFiles(tempFolder())));

describe.skipIf(!MINIO)('on MinIO', () => {
  const s3 = forSuite(startMinio);
  beforeEach(() => useAws(s3.env));

  s3Refusals(s3);
  describe('the seam', () => conformance(() => openFiles(`s3://${s3.bucket}/${randomUUID()}/files`)));
  describe('calls', () => s3Calls(s3));
  describe('keys', () => s3Credentials(s3));
  describe('a gateway and a worker', () => s3Deployment(s3));
});

describe.skipIf(!WEED)('on SeaweedFS', () => {
  const s3 = {} as S3Server;
  beforeAll(async () => useAws(Object.assign(s3, await seaweed).env));
  s3Pages(s3);
  describe('the seam', () => conformance(() => openFiles(`s3://${s3.bucket}/${randomUUID()}/files`)));
});
