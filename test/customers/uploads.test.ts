import { execFile } from 'node:child_process';
import { createHash, randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { existsSync, readdirSync, writeFileSync } from 'node:fs';
import { request } from 'node:http';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { FileRetention, STALE_UPLOAD_MS } from '../../src/backend/file-retention.js';
import { openFiles } from '../../src/files/open.js';
import { storeAt } from '../../src/store/open.js';
import { createLog } from '../../src/telemetry/log.js';
import { deployment } from '../rig/deployment.js';
import { customersServer, form, KEYS, TASKS } from './site.js';

const server = customersServer();
const run = promisify(execFile);
/** Debian's, which has the packages that `.ci/install-servers` adds. */
const PYTHON = '/usr/bin/python3';
const sha256 = (bytes) => createHash('sha256').update(bytes).digest('hex');
const post = (parts, headers = {}, key = 'ACME') =>
  server.as(key).request('POST', '/v1/tasks/measure', headers, form(parts));
const csv = (text = 'a,b\n', name = 'rows.csv') => ['csv', new File([text], name)];
const foldersIn = ({ files }) =>
  existsSync(files)
    ? readdirSync(files)
        .flatMap((store) => readdirSync(join(files, store)))
        .sort()
    : [];

/** Sends the start of a file, and no more. */
function beginUpload(url: string, headers = {}, size = 100_000) {
  const all = { authorization: 'Bearer ACME', 'content-type': 'multipart/form-data; boundary=b', ...headers };
  const upload = request(`${url}/v1/tasks/measure`, { method: 'POST', headers: all }).on('error', () => {});
  upload.write('--b\r\nContent-Disposition: form-data; name="csv"; filename="a.csv"\r\n\r\n');
  upload.write(Buffer.alloc(size));
  return upload;
}

test('parts come in any order, from curl, FormData and requests', async () => {
  const bytes = Buffer.concat([randomBytes(300_000), Buffer.from('\r\n--\r\n')]);
  const path = join(server.folder, 'données.csv');
  writeFileSync(path, bytes);
  const url = `${server.url}/v1/tasks/measure`;
  const curl = (...parts) =>
    run('curl', ['-sH', 'Authorization: Bearer ACME', url, ...parts.flatMap((part) => ['-F', part])]);
  const python = `import requests, sys
print(requests.post(sys.argv[1], headers={"Authorization": "Bearer ACME"}, data={"input": '{"note": "é"}'}, files={"csv": open(sys.argv[2], "rb")}).text)`;
  const input = new Blob(['{"note":"é"}'], { type: 'application/json' });
  const answers = [
    (await curl(`csv=@${path}`, 'input={"note":"é"}')).stdout,
    (await curl('input={"note":"é"}', `csv=@${path}`)).stdout,
    (await run(PYTHON, ['-c', python, url, path])).stdout,
    (await post([csv(bytes, 'données.csv'), ['input', input]])).text,
  ];
  for (const answer of answers) {
    expect((await server.as('ACME').result(JSON.parse(answer).id)).body).toEqual({
      input: { note: 'é' },
      uploads: { csv: { name: 'données.csv', type: 'text/csv', size: bytes.length, url: expect.any(String) } },
      sha256: sha256(bytes),
    });
  }
});

test("a file's name is only text, and its link serves it until the operation is deleted", async () => {
  const before = foldersIn(server);
  const name = '../../<b>"$(x).html';
  const { id } = (await post([csv('<script>', name)])).body;
  const link = (await server.as('ACME').result(id)).body.uploads.csv;
  const url = new URL(link.url, `${server.url}/v1/operations/${id}/result`).href;
  const { text, headers } = await server.get(url);
  expect([link.name, text, headers.get('content-disposition')]).toEqual([
    name,
    '<script>',
    expect.stringMatching(/^attachment/),
  ]);
  expect((await server.as('ACME').get(`/v1/operations/${id}?include=input`)).body.input).toEqual({});
  await server.as('ACME').request('DELETE', `/v1/operations/${id}`);
  expect([(await server.get(url)).status, foldersIn(server)]).toEqual([404, before]);
});

test.each([
  ['a wrong key', [csv()], 401, /not known/, 'WRONG'],
  ['a missing file', [['input', '{}']], 400, /needs the file "csv"/],
  ['an unknown part', [csv(), ['cvs', 'x']], 400, /no part "cvs". Did you mean "csv"/],
  ['a part sent twice', [csv(), csv()], 400, /sent twice/],
  ['a bad input', [csv(), ['input', '{"note":1}']], 400, /does not fit/],
  ['an input that is not JSON', [csv(), ['input', 'note']], 400, /part "input" is not valid JSON/],
  ['a file that is too large', [csv(), ['extra', 'x'.repeat(1025)]], 413, /"extra" is past its limit of 1 KB/],
])('%s is refused, and leaves no file', async (_what, parts, status, message, key = 'ACME') => {
  const before = foldersIn(server);
  expect(await post(parts, {}, key)).toMatchObject({ status, body: { detail: expect.stringMatching(message) } });
  expect(foldersIn(server)).toEqual(before);
});

test('a body that is JSON, cut short or unmarked is a 400', async () => {
  const before = foldersIn(server);
  const send = (body, type) => server.as('ACME').send('/v1/tasks/measure', body, { 'content-type': type });
  const part = '--b\r\nContent-Disposition: form-data; name="csv"; filename="a"\r\n\r\nabc';
  const answers = [
    await send('{}', 'application/json'),
    await send(part, 'multipart/form-data; boundary=b'),
    await send(`${part}\r\n--b`, 'multipart/form-data; boundary=b'),
    await send('', 'multipart/form-data; boundary=b'),
    await send(`${part}\r\n--b--`, 'multipart/form-data'),
    await send(
      `${part}\r\n--b\r\nContent-Type: application/json\r\n\r\n{"note":"x"}\r\n--b--\r\n`,
      'multipart/form-data; boundary=b',
    ),
    await send(`${part}\r\n--b\r\n\r\n{"note":"x"}\r\n--b--\r\n`, 'multipart/form-data; boundary=b'),
    // A browser sends this for a file input that was left empty.
    await send(`${part.replace('"a"', '""').replace('abc', '')}\r\n--b--\r\n`, 'multipart/form-data; boundary=b'),
  ];
  expect([answers.map(({ status }) => status), foldersIn(server)]).toEqual([Array(8).fill(400), before]);
});

test('a body of the wrong kind for its task says so', async () => {
  const { status, text } = await server.as('ACME').request('POST', '/v1/tasks/echo', {}, form([csv()]));
  expect([status, text]).toEqual([415, expect.stringContaining('takes no files')]);
  const raw = await server.as('ACME').send('/v1/tasks/measure', 'a,b', { 'content-type': 'text/csv' });
  expect([raw.status, raw.text]).toEqual([415, expect.stringContaining('-F csv=@FILE')]);
});

test('too large is answered before the rest is sent', async () => {
  for (const upload of [
    beginUpload(server.url, { 'content-length': 1e9 }),
    beginUpload(server.url, {}, 21 * 2 ** 20),
  ]) {
    expect((await once(upload, 'response'))[0].statusCode).toBe(413);
    upload.destroy();
  }
});

test("a key compares the files' content, and a repeat leaves no file", async () => {
  const key = { 'idempotency-key': 'upload' };
  const { id } = (await post([csv('one')], key)).body;
  const before = foldersIn(server);
  expect((await post([['input', '{ }'], csv('one', 'renamed.csv')], key)).body.id).toBe(id);
  expect([(await post([csv('two')], key)).status, foldersIn(server)]).toEqual([422, before]);
});

test('an abandoned upload leaves no file', async () => {
  const before = foldersIn(server);
  const upload = beginUpload(server.url);
  await expect.poll(() => foldersIn(server).length).toBe(before.length + 1);
  upload.destroy();
  await expect.poll(() => foldersIn(server)).toEqual(before);
});

test("a crashed gateway's upload is swept once its record is stale, and no other is", async () => {
  const site = await deployment({ tasks: TASKS, env: KEYS });
  const gateway = await site.serve('--workers', '0');
  await gateway.as('ACME').request('POST', '/v1/tasks/measure', {}, form([csv()]));
  const accepted = foldersIn(site);
  beginUpload(gateway.url);
  await expect.poll(() => foldersIn(site).length).toBe(2);
  await gateway.stop('SIGKILL');
  const store = await storeAt(site.store).open({ namespace: site.namespace });
  const retention = new FileRetention(store, await openFiles(site.files), createLog('error'));
  await retention.discardStaleUploads(Date.now());
  expect(foldersIn(site)).toHaveLength(2);
  await retention.discardStaleUploads(Date.now() + STALE_UPLOAD_MS + 1);
  expect([foldersIn(site), await store.oversight.readRecords('uploads')]).toEqual([accepted, []]);
  await store.close();
});

test("ctx.open reads ranges of its own tenant's files, and nothing else", async () => {
  const link = (await server.as('ACME').result((await post([csv('0123456789')])).body.id)).body.uploads.csv;
  const read = async (input, key = 'ACME') => {
    const { body } = await server.as(key).run('read', input);
    return body.error?.code ?? body;
  };
  const ranges = [{ start: 2, end: 4 }, { start: 8 }, { end: 0 }, { start: 7, end: 99 }, { start: 10 }, { start: -1 }];
  expect(await Promise.all(ranges.map((range) => read({ link, range })))).toEqual([
    '234',
    '89',
    '0',
    '789',
    '',
    'handler_error',
  ]);
  expect(await read({ link: new URL(link.url, 'https://api.example.com/jobs/v1/operations/x/result').href })).toBe(
    '0123456789',
  );
  const madeUp = [
    link.url.replace(/[\w-]{32}(?=\/rows)/, 'a'.repeat(32)),
    '../../../v1/files/../../x',
    'store.db',
    null,
  ];
  expect([
    await read({ link }, 'GLOBEX'),
    ...(await Promise.all(madeUp.map((url) => read({ link: { ...link, url } })))),
  ]).toEqual(Array(5).fill('not_found'));
});
