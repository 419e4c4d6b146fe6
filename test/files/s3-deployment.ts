import { createHash, randomBytes, randomUUID } from 'node:crypto';
import { join } from 'node:path';
import { parse } from 'content-disposition';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { openFiles } from '../../src/files/open.js';
import { storeAt } from '../../src/store/open.js';
import { form } from '../customers/site.js';
import { startService } from '../languages/service.js';
import { deployment, fileScope, type Server } from '../rig/deployment.js';
import { type Defer, ROOT, raincheck } from '../rig/process.js';
import type { S3Server } from '../services/s3.js';
import { startAwsMock } from './aws-mock.js';
import { answer, cut, faultyProxy } from './faulty-proxy.js';
import { useAws } from './use-aws.js';

const TASKS = join(ROOT, 'test/files/tasks.ts');

export function s3Deployment(s3: S3Server) {
  /** Its gateway has no workers, unless `flags` says otherwise. */
  async function deploy(env = {}, defer?: Defer, flags = ['--workers', '0']) {
    const prefix = randomUUID();
    const RAINCHECK_FILES = `s3://${s3.bucket}/${prefix}`;
    const site = await deployment({ tasks: TASKS, env: { RAINCHECK_FILES, ...env }, defer });
    const count = async (list: typeof s3.objects, id: string) =>
      (await list(prefix)).filter((key) => key.includes(id)).length;
    const kept = async (id: string) => ({ objects: await count(s3.objects, id), uploads: await count(s3.uploads, id) });
    const uploaded = () => count(s3.objects, '/upload-');
    return { ...site, kept, uploaded, gateway: await site.serve(...flags) };
  }
  async function linkOf(gateway: Server, id: string) {
    return new URL((await gateway.result(id)).body.file.url, `${gateway.url}/v1/operations/${id}/result`).href;
  }
  const NOTHING = { objects: 0, uploads: 0 };
  /** A file, and an upload with its marker. */
  const STUCK = { objects: 2, uploads: 1 };

  const { defer, cleanUp } = fileScope();
  let shared: Awaited<ReturnType<typeof deploy>>;
  let proxy: Awaited<ReturnType<typeof faultyProxy>>;
  const workers: Awaited<ReturnType<typeof shared.work>>[] = [];
  // These processes have only a role, so the gateway, each worker and each handler process must get keys of its own.
  beforeAll(async () => {
    proxy = await faultyProxy(s3.endpoint, defer);
    const { places } = await startAwsMock(s3, defer);
    shared = await deploy({ ...places['web identity'], AWS_ENDPOINT_URL_S3: proxy.endpoint }, defer);
    workers.push(await shared.work());
  });
  afterAll(cleanUp);

  test('a link redirects to S3, which serves ranges, until the operation is deleted', async () => {
    const { gateway, kept } = shared;
    const id = await gateway.submit('file', { text: '0123456789' });
    const link = await linkOf(gateway, id);
    const { status, headers } = await fetch(link, { redirect: 'manual' });
    const signed = headers.get('location') as string;
    expect([status, new URL(signed).origin, headers.get('cache-control')]).toEqual([307, proxy.endpoint, 'no-store']);
    expect(await gateway.get(link, { range: 'bytes=2-4' })).toMatchObject({ status: 206, text: '234' });
    expect((await gateway.request('HEAD', link)).headers.get('content-length')).toBe('10');

    await gateway.request('DELETE', `/v1/operations/${id}`);
    expect([await kept(id), (await fetch(link)).status, (await fetch(signed)).status]).toEqual([NOTHING, 404, 404]);
  });

  test("an upstream's large answer comes through the gateway, which keeps its status", async () => {
    const [upstream, text] = [await startService(), 'rain'.repeat(100_000)];
    upstream.will((response) => response.writeHead(404).end(text));
    const { gateway, kept } = await deploy({ ...s3.env, RAINCHECK_UPSTREAM: upstream.url }, undefined, []);
    const answer = await gateway.get('/async/x', { prefer: 'wait=40' });
    expect([answer.status, answer.text === text]).toEqual([404, true]);
    // The file, and its folder's mark.
    await expect.poll(() => kept(answer.headers.get('raincheck-operation'))).toEqual({ objects: 2, uploads: 0 });
  });

  test.each([
    ['page.html', undefined, 'text/html'],
    ['отчёт é 😀.csv', 'text/csv; charset=utf-8', 'text/csv; charset=utf-8'],
    ['a "b"; c+d%20?#&x=(*).svg', undefined, 'image/svg+xml'],
  ])('%s is downloaded under its name and type', async (name, given, type) => {
    const { gateway } = shared;
    const { text, headers } = await gateway.get(
      await linkOf(gateway, await gateway.submit('file', { name, type: given })),
    );
    expect([text, headers.get('content-type')]).toEqual(['hello', type]);
    const disposition = parse(headers.get('content-disposition') as string);
    expect(disposition).toMatchObject({ type: 'attachment', parameters: { filename: name } });
  });

  test('the links that submit --wait and result print are downloads', async () => {
    const { gateway } = shared;
    const commands = [
      ['submit', 'file', '{}', '--wait'],
      ['result', await gateway.submit('file', {})],
    ];
    for (const command of commands) {
      const { stdout } = await raincheck([...command, '--url', gateway.url]);
      expect((await gateway.get(JSON.parse(stdout).file.url)).text).toBe('hello');
    }
  });

  test('an upload of several parts reaches its handler, and goes with its operation', async () => {
    const { gateway, uploaded } = shared;
    const bytes = randomBytes(9 * 2 ** 20);
    const send = (input) =>
      gateway.request(
        'POST',
        '/v1/tasks/measure',
        {},
        form([
          ['csv', new Blob([bytes])],
          ['input', input],
        ]),
      );
    expect([(await send('{"note":1}')).status, await uploaded()]).toEqual([400, 0]);
    const { id } = (await send('{}')).body;
    expect((await gateway.result(id)).body.sha256).toBe(createHash('sha256').update(bytes).digest('hex'));
    await gateway.request('DELETE', `/v1/operations/${id}`);
    expect(await uploaded()).toBe(0);
  });

  test('an upload that S3 dies under gets a 503, and works when it is repeated with its key', async () => {
    const { gateway } = shared;
    const bytes = randomBytes(9 * 2 ** 20);
    const send = () =>
      gateway.request(
        'POST',
        '/v1/tasks/measure',
        { 'idempotency-key': 'k' },
        form([
          ['csv', new Blob([bytes])],
          ['input', '{}'],
        ]),
      );
    proxy.plan(/^PUT .*partNumber=2/, cut, cut, cut, cut);
    const refused = await send();
    expect([refused.status, refused.body.error]).toMatchObject([
      503,
      { code: 'unavailable', message: 'The file store is unavailable. Repeat the request shortly.' },
    ]);
    expect(await shared.uploaded()).toBe(0);
    const { id } = (await send()).body;
    expect((await gateway.result(id)).body.sha256).toBe(createHash('sha256').update(bytes).digest('hex'));
    await gateway.request('DELETE', `/v1/operations/${id}`);
  });

  test('files go at the end of keepFor', async () => {
    const { headers, body } = await shared.gateway.run('brief');
    expect(body.size).toBe(5);
    await expect.poll(() => shared.kept(headers.get('raincheck-operation') as string)).toEqual(NOTHING);
  });

  test('a cancel takes an unfinished upload with it', async () => {
    const { gateway, kept } = shared;
    const id = await gateway.submit('stuck');
    await expect.poll(() => kept(id)).toEqual(STUCK);
    await gateway.post(`/v1/operations/${id}/cancel`);
    await expect.poll(() => kept(id)).toEqual(NOTHING);
  });

  test('an outage while a handler runs is retried', async () => {
    const { gateway } = shared;
    proxy.plan(/^PUT (?!.*\/kept)/, cut, cut, cut, cut);
    const id = await gateway.submit('eager');
    expect((await gateway.get(await linkOf(gateway, id))).text).toBe('attempt 2');
    expect(JSON.stringify(await gateway.attempts(id))).toContain('Cannot reach S3');
  });

  test('a start sweeps what the store has finished with, and nothing else', async () => {
    const { gateway, work, kept, store, namespace } = shared;
    const [owned, removed, unknown] = [
      await gateway.submit('file', {}),
      await gateway.submit('file', {}),
      randomUUID(),
    ];
    const link = await linkOf(gateway, owned);
    const key = new URL((await fetch(link)).url).pathname.replace(`/${s3.bucket}`, '');
    await s3.call('PUT', key.replace(owned, unknown), "a later copy's");
    await expect.poll(() => kept(removed)).toEqual({ objects: 2, uploads: 0 });
    // Acts as a process that dies before it removes the files.
    const direct = await storeAt(store).open({ namespace });
    await direct.act({ kind: 'remove' }, [removed]).finally(() => direct.close());
    workers.push(await work());
    await expect.poll(() => kept(removed)).toEqual(NOTHING);
    expect([(await gateway.get(link)).text, await kept(unknown)]).toEqual(['hello', { objects: 1, uploads: 0 }]);
  });

  test("a killed worker's file and unfinished upload are swept, and the next attempt's file is kept", async () => {
    const { gateway, kept, work } = shared;
    await Promise.all(workers.map((each) => each.stop()));
    const worker = await work('--lease', '2s');
    const id = await gateway.submit('stuck');
    await expect.poll(() => kept(id)).toEqual(STUCK);
    await worker.stop('SIGKILL');
    await expect.poll(() => kept(id)).toEqual(NOTHING);
    await work();
    expect((await gateway.get(await linkOf(gateway, id))).text).toBe('attempt 2');
  });
}

export function s3Refusals(s3: S3Server) {
  test('a start that cannot use the bucket says why in one line, with no secret', async () => {
    const [down, other] = [await faultyProxy(s3.endpoint), await faultyProxy(s3.endpoint)];
    down.plan(/./, ...Array(4).fill(cut));
    other.plan(/./, ...Array(4).fill(answer(200, '<html>A console</html>')));
    const { id, secret, token } = await s3.temporaryKeys(['s3:Get*', 's3:List*']);
    const reader = { AWS_ACCESS_KEY_ID: id, AWS_SECRET_ACCESS_KEY: secret, AWS_SESSION_TOKEN: token };
    const cases = [
      [{ AWS_ACCESS_KEY_ID: '' }, /need AWS_ACCESS_KEY_ID/],
      [{ AWS_ACCESS_KEY_ID: 'nobody' }, /InvalidAccessKeyId.*Check AWS_ACCESS_KEY_ID/],
      [reader, /AccessDenied.*rights/],
      [{ AWS_SECRET_ACCESS_KEY: 'hunter2' }, /SignatureDoesNotMatch.*AWS_SECRET_ACCESS_KEY/],
      [{ RAINCHECK_FILES: 's3://mistyped' }, /mistyped.*NoSuchBucket.*Create the bucket/],
      [{ AWS_ENDPOINT_URL_S3: down.endpoint, AWS_SESSION_TOKEN: 'hunter2' }, /Cannot reach S3 at .*endpoint/],
      [{ AWS_ENDPOINT_URL_S3: other.endpoint }, /did not answer as S3 does.*endpoint/],
    ] as const;
    for (const [change, message] of cases) {
      const env = { ...s3.env, RAINCHECK_FILES: `s3://${s3.bucket}`, ...change };
      useAws(env);
      const error = await openFiles(env.RAINCHECK_FILES).catch((thrown) => thrown);
      expect([error.name, error.message.split('\n')]).toEqual(['SetupError', [expect.stringMatching(message)]]);
      for (const hidden of ['hunter2', secret, s3.env.AWS_SECRET_ACCESS_KEY])
        expect(error.message).not.toContain(hidden);
    }
  });

  test('a start with no keys ends with that one line', async () => {
    const args = ['serve', TASKS, '--port', '0', '--files', `s3://${s3.bucket}?endpoint=${s3.endpoint}`];
    const { code, stdout, stderr } = await raincheck(args);
    expect([code, stdout, stderr.trim().split('\n')]).toEqual([1, '', [expect.stringContaining('Found no keys')]]);
  });
}
