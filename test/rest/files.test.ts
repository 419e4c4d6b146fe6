import { randomUUID } from 'node:crypto';
import { existsSync, readdirSync, readFileSync, readlinkSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'content-disposition';
import { expect, test } from 'vitest';
import { MB, peakMemoryMb } from '../services/process-stats.js';
import { endedId, newGate, sharedServer } from './shared-server.js';

const api = sharedServer();
const linkOf = (id: string, url: string) => new URL(url, `${api.url}/v1/operations/${id}/result`).href;
const foldersOf = (id: string) =>
  readdirSync(api.files)
    .flatMap((store) => readdirSync(join(api.files, store)))
    .filter((name) => name.startsWith(id));

async function make(input: object) {
  const id = await api.submit('file', input);
  const { file } = (await api.result(id)).body;
  return { id, file, link: linkOf(id, file.url) };
}

test('a file is served as a sandboxed download, to GET and HEAD alike', async () => {
  const { file, link } = await make({ name: 'page.html', text: '<b>é</b>' });
  expect(file).toMatchObject({ name: 'page.html', type: 'text/html', size: 9 });
  for (const [method, body] of Object.entries({ GET: '<b>é</b>', HEAD: '' })) {
    const { status, headers, text } = await api.request(method, link);
    expect([status, text]).toEqual([200, body]);
    expect(Object.fromEntries(headers)).toMatchObject({
      'content-type': 'text/html',
      'content-length': '9',
      'content-disposition': expect.stringMatching(/^attachment/),
      'accept-ranges': 'bytes',
      'x-content-type-options': 'nosniff',
      'content-security-policy': expect.stringContaining('sandbox'),
    });
  }
});

test.each([
  ['bytes=2-4', 206, '234', 'bytes 2-4/10'],
  ['bytes=7-', 206, '789', 'bytes 7-9/10'],
  ['bytes=8-99', 206, '89', 'bytes 8-9/10'],
  ['bytes=-2', 206, '89', 'bytes 8-9/10'],
  ['bytes=-99', 206, '0123456789', 'bytes 0-9/10'],
  ['bytes=0-1,5-6', 200, '0123456789', null],
  ['lines=1-2', 200, '0123456789', null],
  ['bytes=10-', 416, expect.stringContaining('invalid_range'), 'bytes */10'],
])('Range: %s', async (range, ...expected) => {
  const { status, text, headers } = await api.get((await make({ text: '0123456789' })).link, { range });
  expect([status, text, headers.get('content-range')]).toEqual(expected);
});

test('its ETag resumes a download, or spares one', async () => {
  const { link } = await make({});
  const etag = (await api.get(link)).headers.get('etag') as string;
  expect((await api.get(link, { range: 'bytes=3-', 'if-range': etag })).text).toBe('lo');
  expect((await api.get(link, { range: 'bytes=3-', 'if-range': '"other"' })).text).toBe('hello');
  expect((await api.get(link, { 'if-none-match': etag })).status).toBe(304);
});

test('an empty file is served', async () => {
  expect(await api.get((await make({ text: '' })).link)).toMatchObject({ status: 200, text: '' });
});

test.each([
  ['отчёт 😀.txt', 'отчёт 😀.txt'],
  ['a "b"; c%20?#.txt', 'a "b"; c%20?#.txt'],
  ['../../up\\x', '.._.._up_x'],
  ['..', '..'],
  ['a\r\nb\u0000\ud800', 'a__b__'],
  ['é'.repeat(255), 'é'.repeat(255)],
])('odd name %# is kept in the result, and safe to save', async (name, saved) => {
  const { file, link } = await make({ name });
  const { text, headers } = await api.get(link);
  expect([file.name, text]).toEqual([name, 'hello']);
  expect(parse(headers.get('content-disposition') as string).parameters.filename).toBe(saved);
});

test('a link works only as it was given', async () => {
  const [mine, other] = [await make({}), await make({})];
  const token = mine.link.split('/').at(-2) as string;
  const changes = [
    [token, 'A'.repeat(32)],
    [token, 'short'],
    [mine.id, other.id],
    ['note.txt', 'note.html'],
  ];
  for (const [from, to] of changes) expect((await api.get(mine.link.replace(from, to))).status).toBe(404);
});

test('files go with a delete', async () => {
  const { id, link } = await make({});
  expect(foldersOf(id)).toHaveLength(1);
  await api.request('DELETE', `/v1/operations/${id}`);
  expect([(await api.get(link)).status, foldersOf(id)]).toEqual([404, []]);
});

test('files go at the end of keepFor', async () => {
  const { headers, body } = await api.run('brief');
  const id = headers.get('raincheck-operation') as string;
  await expect.poll(() => foldersOf(id)).toEqual([]);
  expect((await api.get(linkOf(id, body.url))).status).toBe(404);
  expect((await api.operation(id)).code).toBe('unknown_operation');
});

test.each([
  [1, [404, 200]],
  [2, [404, 404]],
])('after %i failed attempts, their files are not served, and are removed', async (failures, statuses) => {
  const notes = join(api.folder, randomUUID());
  const id = await endedId(api, 'flaky-file', { notes, failures });
  const answers = await Promise.all([1, 2].map((n) => api.get(linkOf(id, readFileSync(`${notes}.${n}`, 'utf8')))));
  expect(answers.map(({ status }) => status)).toEqual(statuses);
  await expect.poll(() => foldersOf(id)).toHaveLength(2 - failures);
});

test("a running attempt's file is not served, and goes with a cancel", async () => {
  const notes = join(api.folder, randomUUID());
  const id = await api.submit('flaky-file', { notes, ...newGate(api) });
  await expect.poll(() => readFileSync(`${notes}.1`, 'utf8')).toContain(id);
  expect((await api.get(linkOf(id, readFileSync(`${notes}.1`, 'utf8')))).status).toBe(404);
  await api.post(`/v1/operations/${id}/cancel`);
  await expect.poll(() => foldersOf(id)).toEqual([]);
});

// Only Linux shows another process's peak memory and open files.
test.runIf(existsSync('/proc/self/status'))(
  'a large file streams both ways, and a cut download closes it',
  async () => {
    const size = 400 * 2 ** 20;
    const peak = () => peakMemoryMb(api.pid) * MB;
    const before = peak();
    const id = await api.submit('big-file', { megabytes: 400 });
    const { file, grewBy } = (await api.result(id)).body;
    let received = 0;
    for await (const chunk of (await fetch(linkOf(id, file.url))).body ?? []) received += chunk.length;
    expect([file.size, received]).toEqual([size, size]);
    expect(grewBy).toBeLessThan(size / 2);
    expect(peak() - before).toBeLessThan(size / 2);

    const token = file.url.split('/').at(-2);
    const openFiles = () => readdirSync(`/proc/${api.pid}/fd`).map((fd) => readlinkSync(`/proc/${api.pid}/fd/${fd}`));
    const cut = await fetch(linkOf(id, file.url));
    await expect.poll(() => openFiles().join()).toContain(token);
    await cut.body?.cancel();
    await expect.poll(() => openFiles().join()).not.toContain(token);
  },
);
