/** Where keys come from, and what happens when they lapse. */
import { randomBytes, randomUUID } from 'node:crypto';
import { expect, test, vi } from 'vitest';
import type { Files } from '../../src/files/files.js';
import { openFiles } from '../../src/files/open.js';
import { SetupError } from '../../src/protocol/errors.js';
import { installWithout } from '../rig/install.js';
import { untilTestEnds } from '../rig/process.js';
import { startProgram } from '../services/program.js';
import type { S3Server } from '../services/s3.js';
import { startAwsMock } from './aws-mock.js';
import { MIB, PLAIN, put, read } from './conformance.js';
import { answer, faultyProxy, s3Error } from './faulty-proxy.js';
import { useAws } from './use-aws.js';

const EXPIRED = answer(400, s3Error('ExpiredToken'));
const advance = (seconds: number) => vi.setSystemTime(Date.now() + seconds * 1000);

async function linkOf(files: Files) {
  const { searchParams } = new URL(((await files.get('s/f/t', PLAIN)) as { redirect: string }).redirect);
  return {
    id: searchParams.get('X-Amz-Credential')?.split('/')[0],
    seconds: Number(searchParams.get('X-Amz-Expires')),
  };
}

export function s3Credentials(s3: S3Server) {
  const place = () => `s3://${s3.bucket}/${randomUUID()}`;
  async function openWith(env: Record<string, string>) {
    useAws(env);
    const proxy = await faultyProxy(s3.endpoint);
    return { proxy, files: await openFiles(`${place()}?endpoint=${proxy.endpoint}`) };
  }

  test.each(['web identity', 'container', 'EC2', 'profile'])(
    'keys from %s are kept, and renewed in the middle of an upload',
    async (source) => {
      const aws = await startAwsMock(s3);
      aws.lifeSeconds = 600;
      const { files, proxy } = await openWith(aws.places[source]);
      const bytes = randomBytes(9 * MIB);
      async function* slowly() {
        yield bytes;
        await expect.poll(() => proxy.count(/partNumber=1/)).toBe(1);
        expect(aws.issued).toHaveLength(1);
        aws.rotateToken();
        advance(601);
      }
      await files.put('s/f/t', slowly(), new AbortController().signal);
      expect([aws.issued.length, proxy.signerOf(/partNumber=1/), proxy.signerOf(/partNumber=2/)]).toEqual([
        2,
        ...aws.issued,
      ]);
      expect((await read(files, 's/f/t'))?.equals(bytes)).toBe(true);
    },
  );

  test('keys that S3 takes for lapsed before our clock does are renewed', async () => {
    const aws = await startAwsMock(s3);
    const { files, proxy } = await openWith(aws.places.container);
    proxy.plan(/^PUT /, EXPIRED);
    await put(files, 's/f/t', 'hello');
    expect([aws.issued.length, proxy.signerOf(/^PUT .*s\/f\/t/)]).toEqual([2, aws.issued[1]]);
  });

  test('keys in the variables come before any other source, and are tried once', async () => {
    const aws = await startAwsMock(s3);
    const { files, proxy } = await openWith({ ...aws.places.container, ...aws.places.profile, ...s3.env });
    proxy.plan(/^PUT /, EXPIRED);
    await expect(put(files, 's/f/t', 'hello')).rejects.toThrow('ExpiredToken');
    expect(aws.issued).toEqual([]);
  });

  test('temporary keys in the credentials file are read again when they lapse, and each minute', async () => {
    const aws = await startAwsMock(s3);
    async function rewrite() {
      const { id, secret, token } = await s3.temporaryKeys();
      const profile = `[default]\naws_access_key_id=${id}\naws_secret_access_key=${secret}\naws_session_token=${token}\n`;
      return { id, file: aws.write('credentials', profile) };
    }
    const { files, proxy } = await openWith({ ...aws.shared, AWS_SHARED_CREDENTIALS_FILE: (await rewrite()).file });
    const second = await rewrite();
    proxy.plan(/^PUT /, EXPIRED);
    await put(files, 's/f/t', 'hello');
    const third = await rewrite();
    expect((await linkOf(files)).id).toBe(second.id);
    advance(61);
    expect((await linkOf(files)).id).toBe(third.id);
  });

  test('a link ends with its keys, and none is given once they have lapsed', async () => {
    const aws = await startAwsMock(s3);
    vi.setSystemTime(Date.now());
    aws.lifeSeconds = 400;
    const { files } = await openWith(aws.places.EC2);
    expect((await linkOf(files)).seconds).toBe(300);
    aws.fault = () => 'Down.';
    advance(200);
    // S3 gives its time in whole seconds, and it has run on while ours stood still.
    expect((await linkOf(files)).seconds).toSatisfy((seconds) => seconds > 150 && seconds <= 201);
    advance(202);
    await expect(linkOf(files)).rejects.toMatchObject({ code: 'unavailable' });
    aws.fault = undefined;
    expect(await linkOf(files)).toEqual({ id: aws.issued[1], seconds: expect.any(Number) });
  });

  test('an abort ends an upload that is waiting for keys', async () => {
    const aws = await startAwsMock(s3);
    const { files } = await openWith(aws.places['web identity']);
    const controller = new AbortController();
    aws.fault = () => new Promise(() => controller.abort());
    advance(3601);
    async function* source() {
      yield Buffer.from('hello');
    }
    await expect(files.put('s/f/t', source(), controller.signal)).rejects.toMatchObject({ name: 'AbortError' });
  });

  test('a start with no keys names the fix, and repeats nothing that a source said', async () => {
    const aws = await startAwsMock(s3);
    const refusalWith = async (env: Record<string, string>) => {
      const error = await openWith(env).catch((thrown) => thrown);
      expect(error).toBeInstanceOf(SetupError);
      return error.message;
    };
    expect(await refusalWith(aws.shared)).toMatch(/^Found no keys for S3.*Set AWS_ACCESS_KEY_ID.*IAM role/);
    aws.identity = 'another';
    expect(await refusalWith(aws.places['web identity'])).toContain('(Not yours)');
    aws.fault = () => 'hunter2';
    expect(await refusalWith(aws.places.EC2)).toMatch(/^Found no keys(?!.*hunter2)/);
  });

  test("without AWS's package, keys in the variables work, and anything else is told to install it", async () => {
    const folder = installWithout('@aws-sdk');
    const script = `import('./dist/files/open.js').then(({ openFiles }) => openFiles('${place()}'))`;
    const openIn = (env: Record<string, string>) => {
      useAws({ ...env, AWS_ENDPOINT_URL_S3: s3.endpoint });
      return startProgram(process.execPath, ['-e', script], untilTestEnds, { cwd: folder }).closed;
    };
    expect(await openIn(s3.env)).toMatchObject({ code: 0, stderr: '' });
    expect((await openIn({})).stderr).toMatch(
      /Set AWS_ACCESS_KEY_ID.*npm install "@aws-sdk\/credential-provider-node@\^3/,
    );
  });
}
