/** What is particular to S3: its pages, signatures and ways of failing. */
import { randomBytes, randomUUID } from 'node:crypto';
import { expect, test, vi } from 'vitest';
import { filesAt, openFiles } from '../../src/files/open.js';
import type { S3Server } from '../services/s3.js';
import { foldersOf, MIB, PLAIN, put, read, stalledPut } from './conformance.js';
import { answer, cut, type Fault, faultyProxy, hang, loseAnswer, s3Error } from './faulty-proxy.js';

const PART = /^PUT .*partNumber=/;
const COMPLETE = /^POST .*uploadId=/;
const LARGE = randomBytes(9 * MIB);

export function s3Calls(s3: S3Server) {
  async function open() {
    const [prefix, proxy] = [randomUUID(), await faultyProxy(s3.endpoint)];
    return { prefix, proxy, files: await openFiles(`s3://${s3.bucket}/${prefix}?endpoint=${proxy.endpoint}`) };
  }

  test('a file that fits in a part is one PUT, and the check at the start leaves nothing', async () => {
    const { files, proxy, prefix } = await open();
    await put(files, 's/f/t', Buffer.alloc(8 * MIB));
    expect([proxy.count(/s\/f\/t/), await s3.objects(prefix)]).toEqual([1, [`${prefix}/s/f/t`]]);
  });

  test('parts are as large as --max-file needs', async () => {
    const proxy = await faultyProxy(s3.endpoint);
    const files = await filesAt(`s3://${s3.bucket}/${randomUUID()}?endpoint=${proxy.endpoint}`, 10_000 * 9 * MIB);
    await put(files, 's/f/t', LARGE, LARGE);
    expect(proxy.count(PART)).toBe(2);
  });

  test("an upload that nobody finished goes with its folder, though MinIO lists none by a folder's name", async () => {
    const { files, prefix } = await open();
    const { outcome, controller } = stalledPut(files, 's/f/t');
    const listed = (key: string) => s3.keysIn(`?uploads&prefix=${prefix}/${key}`);
    await expect.poll(() => listed('s/f/t')).toHaveLength(1);
    // Waits until no part is in flight, as after a crash. A part that arrives during an abort can keep the upload.
    const [, id] = /<UploadId>(.+?)</.exec(await s3.call('GET', `?uploads&prefix=${prefix}/s/f/t`));
    await expect.poll(() => s3.call('GET', `/${prefix}/s/f/t?uploadId=${id}`)).toContain('<Part>');
    expect([await listed('s/f/'), await foldersOf(files, 's')]).toEqual([[], ['f']]);
    expect(await files.remove('s/f')).toBe(true);
    expect([await listed('s/f/t'), await s3.objects(prefix)]).toEqual([[], []]);
    controller.abort();
    await outcome;
  });

  test('a prefix never reaches a longer one', async () => {
    const { files, prefix } = await open();
    await s3.call('PUT', `/${prefix}2/s/f/t`, 'theirs');
    expect(await foldersOf(files, 's')).toEqual([]);
    await files.remove('s');
    expect(await s3.objects(prefix)).toEqual([`${prefix}2/s/f/t`]);
  });

  test('a link lasts five minutes, and works only as it was signed', async () => {
    const { files } = await open();
    await put(files, 's/f/t', 'hello');
    const link = async () => ((await files.get('s/f/t', PLAIN)) as { redirect: string }).redirect;
    const statusOf = async (url: string) => (await fetch(url)).status;
    const fresh = await link();
    expect([await statusOf(fresh), await statusOf(fresh.replace('plain', 'html'))]).toEqual([200, 403]);
    const statusAfter = (seconds: number) => {
      vi.useRealTimers().setSystemTime(Date.now() - seconds * 1000);
      return link().then(statusOf);
    };
    expect([await statusAfter(200), await statusAfter(310)]).toEqual([200, 403]);
  });

  test('a clock that is hours out spoils no call or link', async () => {
    vi.setSystemTime(Date.now() - 5 * 3_600_000);
    const { files } = await open();
    await put(files, 's/f/t', 'hello');
    expect(String(await read(files, 's/f/t'))).toBe('hello');
  });

  test.each([
    ['a part is cut off or slowed down', PART, [cut, answer(503, s3Error('SlowDown'))]],
    ['a 200 holds an error', COMPLETE, [answer(200, `  \n${s3Error('InternalError')}`)]],
    ['a 200 stops short', COMPLETE, [answer(200, '  ')]],
    ['the last answer is lost', COMPLETE, [loseAnswer]],
    ['the last answer is lost, and the upload forgotten', COMPLETE, [loseAnswer, answer(404, s3Error('NoSuchUpload'))]],
  ])('an upload goes on when %s', async (_, pattern, faults) => {
    const { files, proxy } = await open();
    proxy.plan(pattern, ...faults);
    await put(files, 's/f/t', LARGE);
    expect((await read(files, 's/f/t'))?.equals(LARGE)).toBe(true);
  });

  test.each([
    ['InternalError', 4],
    ['InvalidPart', 1],
    ['NoSuchUpload', 1],
  ])('%s inside every 200 fails an upload after %i tries, and its parts go', async (code, tries) => {
    const { files, proxy, prefix } = await open();
    proxy.plan(COMPLETE, ...Array(10).fill(answer(200, s3Error(code))));
    await expect(put(files, 's/f/t', LARGE)).rejects.toThrow(code);
    expect(proxy.count(COMPLETE)).toBe(tries);
    await expect.poll(() => s3.uploads(prefix)).toEqual([]);
  });

  test('a refused part ends an upload whose source has stalled', async () => {
    const { files, proxy } = await open();
    proxy.plan(PART, answer(403, s3Error('AccessDenied')));
    expect(await stalledPut(files, 's/f/t').outcome).toMatchObject({ code: 'AccessDenied' });
  });

  test('while S3 hangs, only three parts are read ahead, and an abort ends the upload', async () => {
    const { files, proxy, prefix } = await open();
    const controller = new AbortController();
    let megabytes = 0;
    async function* source() {
      for (; megabytes < 100; megabytes++) yield Buffer.alloc(MIB);
    }
    proxy.plan(PART, hang, hang, hang);
    const outcome = files.put('s/f/t', source(), controller.signal).catch((error) => error);
    await expect.poll(() => proxy.count(PART)).toBe(3);
    controller.abort();
    expect([await outcome, megabytes]).toEqual([controller.signal.reason, 24]);
    await expect.poll(() => s3.uploads(prefix)).toEqual([]);
  });

  test('a deletion refused inside a 200 is an error', async () => {
    const { files, proxy } = await open();
    await put(files, 's/f/t', 'hello');
    proxy.plan(/^POST .*delete/, answer(200, `<DeleteResult>${s3Error('AccessDenied')}</DeleteResult>`));
    await expect(files.remove('s/f')).rejects.toThrow('AccessDenied');
  });

  test('a call that gets no answer ends at its deadline', async () => {
    const { files, proxy } = await open();
    const deadline = new AbortController();
    const timeout = vi.spyOn(AbortSignal, 'timeout').mockReturnValueOnce(deadline.signal);
    proxy.plan(/^GET /, (_response) => deadline.abort());
    await expect(files.remove('s/f')).rejects.toThrow(/Cannot reach S3 .*no answer in 10 s/);
    expect(timeout).toHaveBeenCalledWith(10_000);
    timeout.mockRestore();
  });
}

/** These store only empty objects. */
export function s3Pages(s3: S3Server) {
  test('listings and removals go past a page, and find uploads that have no marker', async () => {
    const [prefix, proxy] = [randomUUID(), await faultyProxy(s3.endpoint)];
    const files = await openFiles(`s3://${s3.bucket}/${prefix}?endpoint=${proxy.endpoint}`);
    for (let index = 0; index < 7; index++) {
      await s3.call('PUT', `/${prefix}/s/done${index}/t`);
      await s3.call('POST', `/${prefix}/s/begun${index}/t?uploads`);
    }
    // A server may give fewer than it was asked for.
    const shortPage: Fault = async (response) => {
      const query = new URL(response.req.url as string, s3.endpoint).searchParams;
      query.set(query.has('uploads') ? 'max-uploads' : 'max-keys', '3');
      response.end(await s3.call('GET', `?${query}`));
    };
    proxy.plan(/^GET /, ...Array(20).fill(shortPage));
    expect(await foldersOf(files, 's')).toHaveLength(14);
    await files.remove('s');
    expect([await s3.objects(prefix), await s3.uploads(prefix)]).toEqual([[], []]);
    expect([proxy.count(/continuation-token=/), proxy.count(/key-marker=/)]).toEqual([4, 4]);
  });
}
