/** What every place for files must do. */
import { randomBytes } from 'node:crypto';
import { Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { beforeEach, expect, test } from 'vitest';
import type { ByteRange, Files } from '../../src/files/files.js';

export const MIB = 2 ** 20;
export const PLAIN = { type: 'text/plain', disposition: 'attachment' };

export const put = (files: Files, key: string, ...chunks: (string | Buffer)[]) =>
  files.put(key, Readable.from(chunks.map((chunk) => Buffer.from(chunk))), new AbortController().signal);

/** Undefined if it is not there. */
export async function read(files: Files, key: string, range?: ByteRange) {
  const download = await files.get(key, PLAIN, range);
  if (!download || 'stream' in download) return download && buffer(download.stream);
  const response = await fetch(download.redirect, { headers: range && { range: `bytes=${range.start}-${range.end}` } });
  const bytes = Buffer.from(await response.arrayBuffer());
  expect([range ? 206 : 200, 404]).toContain(response.status);
  return response.ok ? bytes : undefined;
}

export async function foldersOf(files: Files, store: string) {
  const names = new Set<string>();
  for await (const name of files.folders(store)) names.add(name);
  return [...names].sort();
}

/** Begins a file of more than one part, whose source then hangs. */
export function stalledPut(files: Files, key: string) {
  const controller = new AbortController();
  async function* source() {
    yield Buffer.alloc(9 * MIB);
    await new Promise(() => {});
  }
  return { outcome: files.put(key, source(), controller.signal).catch((error) => error), controller };
}

export function conformance(open: () => Promise<Files>) {
  let files: Files;
  beforeEach(async () => {
    files = await open();
  });

  test.each([0, 5, 8 * MIB, 8 * MIB + 1, 33 * MIB])('%i bytes come back as they went', async (size) => {
    const bytes = randomBytes(size);
    expect(await put(files, 's/f/t', bytes.subarray(0, 3), '', bytes.subarray(3))).toBe(size);
    expect((await read(files, 's/f/t'))?.equals(bytes)).toBe(true);
  });

  test('a range includes its end', async () => {
    await put(files, 's/f/t', '0123456789');
    expect(String(await read(files, 's/f/t', { start: 2, end: 4 }))).toBe('234');
  });

  test('read gives any range, even of a file that looks like an error, and fails for a missing file', async () => {
    const [error, bytes] = ['<Error><Code>SlowDown</Code></Error>', randomBytes(5 * MIB)];
    await Promise.all([put(files, 's/f/t', bytes), put(files, 's/f/e', error)]);
    expect((await buffer(files.read('s/f/t', { start: 7, end: 5 * MIB - 2 }))).equals(bytes.subarray(7, -1))).toBe(
      true,
    );
    expect(String(await buffer(files.read('s/f/e', { start: 0, end: error.length - 1 })))).toBe(error);
    await expect(buffer(files.read('s/f/none', { start: 0, end: 1 }))).rejects.toThrow(/ENOENT|NoSuchKey/);
  });

  test('what was never stored is not found or listed, and can be removed', async () => {
    expect(await files.remove('s/f')).toBe(false);
    expect([await read(files, 's/f/t'), await foldersOf(files, 's')]).toEqual([undefined, []]);
  });

  test('a removal or a listing never reaches a sibling with a longer name', async () => {
    for (const key of ['s/f.1/a', 's/f.1/b', 's/f.10/a', 's2/g/a']) await put(files, key, key);
    expect(await foldersOf(files, 's')).toEqual(['f.1', 'f.10']);
    await files.remove('s/f.1');
    expect([await read(files, 's/f.1/b'), await foldersOf(files, 's')]).toEqual([undefined, ['f.10']]);
    await files.remove('s');
    expect([await foldersOf(files, 's'), String(await read(files, 's2/g/a'))]).toEqual([[], 's2/g/a']);
  });

  test("a mark is one folder's, and goes with it", async () => {
    for (const key of ['s/f.1/a', 's/f.10/kept-a']) await put(files, key, key);
    await files.mark('s/f.1/kept');
    expect(await Promise.all(['s/f.1/kept', 's/f.1/a', 's/f.10/kept'].map(files.has))).toEqual([true, true, false]);
    expect(await files.remove('s/f.1')).toBe(true);
    expect([await files.has('s/f.1/kept'), await foldersOf(files, 's')]).toEqual([false, ['f.10']]);
  });

  test('an unfinished file is listed and removed, and its sibling is spared', async () => {
    const puts = ['s/f.1/t', 's/f.10/t'].map((key) => stalledPut(files, key));
    await expect.poll(() => foldersOf(files, 's')).toEqual(['f.1', 'f.10']);
    await files.remove('s/f.1');
    expect(await foldersOf(files, 's')).toEqual(['f.10']);
    for (const { controller } of puts) controller.abort();
    await Promise.all(puts.map(({ outcome }) => outcome));
  });

  test('an abort ends a put whose source has stalled', async () => {
    const { outcome, controller } = stalledPut(files, 's/f/t');
    await expect.poll(() => foldersOf(files, 's')).toEqual(['f']);
    controller.abort();
    expect(await outcome).toMatchObject({ name: 'AbortError' });
  });

  test('an abort closes the source', async () => {
    const controller = new AbortController();
    const source = new Readable({
      read() {
        this.push(Buffer.alloc(MIB));
        controller.abort();
      },
    });
    await expect(files.put('s/f/t', source, controller.signal)).rejects.toMatchObject({ name: 'AbortError' });
    await expect.poll(() => source.destroyed).toBe(true);
  });

  test.each([1, 9 * MIB])("a source's error after %i bytes is the put's", async (size) => {
    const error = new Error('The source broke.');
    async function* source() {
      yield Buffer.alloc(size);
      throw error;
    }
    await expect(files.put('s/f/t', source(), new AbortController().signal)).rejects.toBe(error);
  });
}
