/** Real S3 servers on loopback. MinIO starts fast and issues temporary keys. SeaweedFS lists uploads as AWS does. */
import { randomBytes } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { AwsClient } from 'aws4fetch';
import { NO_AWS_ACCOUNT } from '../rig/raincheck.js';
import { type Defer, findFromCondaForge, freePorts, newFolder, serverControls, startProgram } from './program.js';

/** Each is undefined if it is not installed. */
export const MINIO = findFromCondaForge('MinIO', 'minio', 'minio', 'minio-server');
export const WEED = findFromCondaForge('SeaweedFS', 'seaweedfs', 'weed', 'seaweedfs');

const BUCKET = 'raincheck-test';

export async function startMinio(defer: Defer) {
  const [folder, secret, [port]] = [newFolder(defer), randomBytes(16).toString('hex'), await freePorts(1)];
  const settings = { MINIO_ROOT_USER: 'owner', MINIO_ROOT_PASSWORD: secret, MINIO_UPDATE: 'off', MINIO_BROWSER: 'off' };
  const data = `${folder}/data`;
  const options = { cwd: folder, env: { HOME: folder, ...NO_AWS_ACCOUNT, ...settings } };
  const server = serverControls(
    data,
    () => startProgram(MINIO as string, ['server', '--address', `127.0.0.1:${port}`, data], defer, options),
    ({ printed }) => printed(/API: http/),
  );
  await server.restart();
  const bucket = await makeBucket(`http://127.0.0.1:${port}`, secret, server.program().output);
  const sts = new AwsClient({ accessKeyId: 'owner', secretAccessKey: secret, service: 'sts', retries: 0 });

  return {
    ...server,
    ...bucket,
    /** Filters here, since only a request with no prefix makes MinIO list every upload begun since it started. */
    uploads: async (prefix: string) => (await bucket.keysIn('?uploads')).filter((key) => key.startsWith(prefix)),
    /** Issues temporary keys that allow `actions` for an hour. */
    async temporaryKeys(actions = ['s3:*']) {
      const Statement = [{ Effect: 'Allow', Action: actions, Resource: ['arn:aws:s3:::*'] }];
      const Policy = JSON.stringify({ Version: '2012-10-17', Statement });
      const body = String(new URLSearchParams({ Action: 'AssumeRole', Version: '2011-06-15', Policy }));
      const headers = { 'content-type': 'application/x-www-form-urlencoded' };
      const text = await (await sts.fetch(bucket.endpoint, { method: 'POST', headers, body })).text();
      const [id, secret, token] = ['AccessKeyId', 'SecretAccessKey', 'SessionToken'].map((name) => {
        const value = new RegExp(`<${name}>(.*?)<`).exec(text)?.[1];
        if (!value) throw new Error(`MinIO gave no keys: ${text}`);
        return value;
      });
      return { id, secret, token };
    },
  };
}

/** For its first 15 s, SeaweedFS delays any write that is not empty. */
export async function startSeaweed(defer: Defer) {
  const folder = newFolder(defer);
  const secret = randomBytes(16).toString('hex');
  const identities = [{ name: 'owner', actions: ['Admin'], credentials: [{ accessKey: 'owner', secretKey: secret }] }];
  writeFileSync(`${folder}/s3.json`, JSON.stringify({ identities }));
  const ports = await freePorts(8);
  const portFlags = ['s3', 'master', 'volume', 'filer']
    .flatMap((part) => [`-${part}.port`, `-${part}.port.grpc`])
    .map((flag, index) => `${flag}=${ports[index]}`);
  const flags = [
    ...[`-dir=${folder}`, '-ip=127.0.0.1', '-ip.bind=127.0.0.1', '-s3', '-s3.port.iceberg=0', ...portFlags],
    ...['-master.telemetry=false', '-master.volumeSizeLimitMB=4096', '-volume.max=20'],
    ...[`-filer.localSocket=${folder}/f.sock`, `-s3.localSocket=${folder}/s.sock`, `-s3.config=${folder}/s3.json`],
  ];
  const server = startProgram(WEED as string, [`-logdir=${folder}`, 'server', ...flags], defer, {
    cwd: folder,
    env: { HOME: folder, ...NO_AWS_ACCOUNT },
  });
  const bucket = await makeBucket(`http://127.0.0.1:${ports[0]}`, secret, server.output);
  return { ...bucket, uploads: (prefix: string) => bucket.keysIn(`?uploads&prefix=${encodeURIComponent(prefix)}`) };
}

async function makeBucket(endpoint: string, secret: string, output: { stderr: string }) {
  const client = new AwsClient({ accessKeyId: 'owner', secretAccessKey: secret, service: 's3', retries: 0 });
  /** Sends a request to the bucket without using Raincheck's own S3 code. */
  async function call(method: string, path: string, body?: string) {
    const response = await client.fetch(`${endpoint}/${BUCKET}${path}`, { method, body });
    const text = await response.text();
    if (!response.ok)
      throw new Error(`${method} ${path} got ${response.status}: ${text}\n${output.stderr.slice(-2000)}`);
    return text;
  }
  /** Follows a listing of objects through all its pages. */
  async function keysIn(path: string) {
    const keys: string[] = [];
    for (let cursor = ''; ; ) {
      const page = await call('GET', path + cursor);
      keys.push(...[...page.matchAll(/<Key>(.*?)</g)].map(([, key]) => key));
      const next = /<NextContinuationToken>([^<]+)</.exec(page)?.[1];
      if (!next) return keys;
      cursor = `&continuation-token=${encodeURIComponent(next)}`;
    }
  }
  for (const until = performance.now() + 50_000; ; await sleep(100)) {
    const failure = await call('PUT', '').then(
      () => undefined,
      (error) => error,
    );
    if (!failure) break;
    if (performance.now() > until) throw failure;
  }

  return {
    endpoint,
    bucket: BUCKET,
    env: { AWS_ACCESS_KEY_ID: 'owner', AWS_SECRET_ACCESS_KEY: secret, AWS_ENDPOINT_URL_S3: endpoint },
    call,
    keysIn,
    objects: (prefix: string) => keysIn(`?list-type=2&prefix=${encodeURIComponent(prefix)}`),
  };
}

export type S3Server = Awaited<ReturnType<typeof startMinio>>;
