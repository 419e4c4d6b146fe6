/** Batches, internal tasks, tags, filters, times, schedules and tokens, as a caller meets them. */
import { describe, expect, test } from 'vitest';
import { newGate } from '../rest/shared-server.js';
import { customersServer, form, LINES, outcomesOf } from './site.js';

const server = customersServer('--max-schedules', '3', '--max-body', '64kb');
const [acme, globex, admin] = ['ACME', 'GLOBEX', 'ROOT'].map((key) => () => server.as(key));
const refusal = (status: number, message: RegExp) => ({ status, body: { detail: expect.stringMatching(message) } });
const idsAt = async (api, query: string) =>
  (await api.get(`/v1/operations?${query}`)).body.operations.map(({ id }) => id);

describe('a batch', () => {
  const send = (body, headers = LINES) => acme().send('/v1/tasks/square/batch', body, headers);

  test('gives the same outcomes, in order, however its file was saved', async () => {
    const key = { 'idempotency-key': 'saved' };
    const { id, task } = (await send('{"n":2}\n{"n":-1}\n{"n":3}\n', { ...LINES, ...key })).body;
    expect(task).toBe('raincheck.batch');
    expect((await send('\uFEFF{"n":2}\r\n\r\n { "n": -1 }\r\n\n{"n":3}', { ...LINES, ...key })).body.id).toBe(id);
    expect((await send('\uFEFF[{"n":2},\n{"n":-1}, {"n":3}]\n', key)).body.id).toBe(id);
    expect((await send('{"n":2}\n', { ...LINES, ...key })).status).toBe(422);
    const { lines, ...counts } = await outcomesOf(acme(), id);
    expect([counts, lines]).toEqual([
      { succeeded: 2, failed: 1 },
      [
        { index: 0, id: expect.any(String), status: 'succeeded', result: 4 },
        { index: 1, id: expect.any(String), status: 'failed', error: { code: 'negative', message: 'No.' } },
        { index: 2, id: expect.any(String), status: 'succeeded', result: 9 },
      ],
    ]);
    expect(await idsAt(acme(), `parent=${id}`)).toEqual(lines.map((line) => line.id).reverse());
  });

  test.each([
    ['{"n":1}\n\n{"n":"x"}\n', LINES, 400, /^Line 3: The input does not fit/],
    ['{"n":1}\r\n{"n":', LINES, 400, /^Line 2: It is not valid JSON/],
    [Buffer.from('\uFEFF{"n":1}\n', 'utf16le'), LINES, 400, /^Line 1: It is not UTF-8/],
    [`{"n":1}\n"${'x'.repeat(70_000)}"`, LINES, 413, /^Line 2: It is past the limit/],
    ['[{"n":1},{}]', {}, 400, /^Input 2 \(at index 1\)/],
    ['[{"n":1},]', {}, 400, /^Input 2 .*not valid JSON/],
    ['{"n":1}\n{"n":2}', {}, 400, /x-ndjson/],
    ['n\n1', { 'content-type': 'text/csv' }, 415, /x-ndjson/],
  ])('with a bad line stores nothing: %#', async (body, headers, status, message) => {
    const before = await idsAt(acme(), 'limit=1');
    expect(await send(body, headers)).toMatchObject(refusal(status, message));
    expect(await idsAt(acme(), 'limit=1')).toEqual(before);
  });

  test('shows its progress, and keeps it when it is canceled', async () => {
    const { gate } = newGate(server);
    const { id } = (await send(JSON.stringify([{ n: 1 }, { n: 2, gate }, { n: 3 }]), {})).body;
    await expect.poll(async () => (await acme().operation(id)).progress).toEqual({ done: 2, total: 3 });
    expect((await acme().post(`/v1/operations/${id}/cancel`)).body).toMatchObject({
      status: 'canceled',
      progress: { done: 2, total: 3 },
    });
    await expect.poll(() => idsAt(acme(), `parent=${id}&status=canceled`)).toHaveLength(1);
  });
});

test('to a tenant, an internal task and its operations do not exist', async () => {
  const parent = await globex().submit('front', { inputs: [{}, { fails: true }, {}] });
  await globex().ended(parent);
  const [failed] = await idsAt(admin(), `parent=${parent}&status=failed`);
  const [newer, newest] = [await globex().submit('echo'), await globex().submit('echo')];
  const rpc = (method, params) => globex().post('/v1/rpc', { jsonrpc: '2.0', id: 1, method, params });
  const asked = (name) => [
    globex().post(`/v1/tasks/${name}`),
    globex().post(`/v1/tasks/${name}`, {}, { 'idempotency-key': 'k' }),
    globex().post(`/v1/tasks/${name}/batch`, []),
    globex().post('/v1/tokens', { task: name }),
    globex().post('/v1/dead-letters/retry', { task: name }),
    globex().request(
      'PUT',
      '/v1/schedules/s',
      { 'content-type': 'application/json' },
      JSON.stringify({ task: name, cron: '* * * * *' }),
    ),
    globex().get(`/v1/operations?task=${name}`),
    globex().get(`/v1/streams/${name}/k`),
    rpc('operations.submit', [name]),
  ];
  const answersTo = async (name) => (await Promise.all(asked(name))).map(({ text }) => text.replaceAll(name, 'NAME'));
  const answers = await answersTo('secret');
  expect(answers).toEqual(await answersTo('secreu'));
  expect(answers.join()).not.toContain('secret');
  expect((await globex().get('/openapi.json')).text).not.toContain('tasks/secret');
  expect((await globex().get(`/v1/operations/${failed}`)).status).toBe(404);
  expect((await globex().post('/v1/dead-letters/purge', { all: true })).body).toEqual({ count: 0 });

  const pages = [];
  for (let cursor = ''; cursor !== null; ) {
    const { operations, next } = (await globex().get(`/v1/operations?limit=2&cursor=${cursor}`)).body;
    pages.push(operations.map(({ id }) => id));
    cursor = next;
  }
  expect(pages).toEqual([[newest, newer], [parent]]);
  expect((await admin().run('secret')).body).toBe('hidden');
});

describe('finding operations', () => {
  test('by tag, tenant and time', async () => {
    const first = (
      await acme().post('/v1/tasks/echo', { tags: ['order:1', 7, null] }, { 'raincheck-tags': 'a b, "c,d",order:1' })
    ).body;
    expect(first.tags).toEqual(['order:1', '7', 'a b', 'c,d']);
    const other = await globex().submit('echo', { tags: ['order:1'] });
    expect(await idsAt(acme(), 'tag=order:1')).toEqual([first.id]);
    expect(await idsAt(admin(), 'tag=order:1')).toEqual([other, first.id]);
    expect(await idsAt(admin(), 'tag=order:1&tenant=globex')).toEqual([other]);
    expect(await idsAt(acme(), `tag=7&since=${first.createdAt.replace('Z', '+00:00')}`)).toEqual([first.id]);
    expect(await idsAt(acme(), `tag=7&until=${first.createdAt}`)).toEqual([]);
  });

  test.each([
    ['tenant=globex', 403],
    ['since=2027-01-01T09:00', 400],
    ['parent=1', 400],
    ['tag=raincheck.schedule', 400],
    ['tags=a', 400],
  ])('%s is refused', async (query, status) =>
    expect((await acme().get(`/v1/operations?${query}`)).status).toBe(status),
  );

  test('too many tags, or a bad one, is a 400', async () => {
    const inputs = [[...'abcdefghijk'], ['x'.repeat(101)], ['a\nb'], ['raincheck.schedule'], 'a'];
    for (const tags of inputs)
      expect(await acme().post('/v1/tasks/echo', { tags })).toMatchObject(refusal(400, /tags of task "echo"/));
  });
});

test('Raincheck-At starts it at a time, which needs its offset', async () => {
  const at = (time, more = {}) =>
    acme().post('/v1/tasks/echo', {}, { 'raincheck-at': time, 'raincheck-tags': 'at', ...more });
  expect((await at('2099-03-01T09:00:00+01:00')).body.waitsFor).toBe('delay');
  expect((await acme().get('/v1/operations?tag=at')).body.operations).toMatchObject([{ waitsFor: 'delay' }]);
  expect((await at('2001-03-01T09:00:00Z', { prefer: 'wait=40' })).status).toBe(200);
  for (const time of ['2099-03-01T09:00:00', '2099-03-01', '2099-02-30T09:00:00Z', '10m'])
    expect(await at(time)).toMatchObject(refusal(400, /with its offset/));
  expect((await at('2099-03-01T09:00:00Z', { 'raincheck-delay': '1s' })).status).toBe(400);
});

describe('schedules', () => {
  const put = (api, name, body) =>
    api.request('PUT', `/v1/schedules/${name}`, { 'content-type': 'application/json' }, JSON.stringify(body));
  const yearly = { task: 'echo', cron: '0 0 1 1 *' };

  test("are a tenant's own, tick as that tenant, and can be replaced and deleted", async () => {
    const made = await put(acme(), 'nightly', { ...yearly, timezone: 'Asia/Tokyo' });
    expect(made.body).toEqual({
      name: 'nightly',
      ...yearly,
      timezone: 'Asia/Tokyo',
      input: {},
      missed: 'latest',
      next: expect.stringMatching(/12-31T15:00:00/),
    });
    expect((await acme().get('/v1/schedules')).body).toEqual({ schedules: [made.body], next: null });
    expect((await admin().get('/v1/schedules/nightly?tenant=acme')).body).toEqual(made.body);
    expect([
      (await globex().get('/v1/schedules/nightly')).status,
      (await globex().get('/v1/schedules?tenant=acme')).status,
    ]).toEqual([404, 403]);
    await put(acme(), 'nightly', { task: 'square', cron: '* * * * * *', input: { n: 5 } });
    await expect.poll(() => idsAt(acme(), 'tag=schedule:nightly')).not.toEqual([]);
    expect((await acme().result((await idsAt(acme(), 'tag=schedule:nightly'))[0])).body).toBe(25);
    expect((await acme().get('/v1/operations')).text).not.toContain('raincheck.schedule');
    const remove = async () => (await acme().request('DELETE', '/v1/schedules/nightly')).status;
    expect([await remove(), await remove(), (await acme().get('/v1/schedules')).body.schedules]).toEqual([
      204,
      404,
      [],
    ]);
  });

  test.each([
    [{ ...yearly, cron: '61 * * * *' }, /cron line/],
    [{ ...yearly, cron: '0 0 30 2 *' }, /never comes due/],
    [{ ...yearly, timezone: 'Mars/Olympus' }, /not a time zone/],
    [{ ...yearly, task: 'square', input: { n: 'x' } }, /does not fit/],
    [{ ...yearly, task: 'measure' }, /needs the file/],
    [{ ...yearly, timeZone: 'UTC' }, /Did you mean "timezone"/],
    [{ task: 'echo' }, /"cron" must be text/],
  ])('%j is a 400', async (body, message) =>
    expect(await put(acme(), 'bad', body)).toMatchObject(refusal(400, message)),
  );

  test('stop at the cap, even when they are made together', async () => {
    const answers = await Promise.all([1, 2, 3, 4, 5].map((n) => put(globex(), `s${n}`, yearly)));
    expect(answers.map(({ status }) => status).sort()).toEqual([200, 200, 200, 409, 409]);
    const [{ name }] = (await globex().get('/v1/schedules')).body.schedules;
    expect((await put(globex(), name, { ...yearly, cron: '0 0 2 1 *' })).status).toBe(200);
  });
});

describe('tokens', () => {
  const mint = async (request, api = acme()) => (await api.post('/v1/tokens', request)).body.token;

  test("an operation's token works as a bearer key or in the query, and shows no input", async () => {
    const id = await acme().submit('square', { n: 3 });
    const token = await mint({ operation: id });
    expect((await server.as(token).result(id)).body).toBe(9);
    expect((await server.get(`/v1/operations/${id}/events?token=${token}`)).text).toContain('succeeded');
    expect((await server.as(token).get(`/v1/operations/${id}?include=input`)).status).toBe(403);
    expect((await globex().post('/v1/tokens', { operation: id })).status).toBe(404);
    expect((await server.get(`/v1/operations/${id}?token=ACME`)).status).toBe(401);
    expect(server.output.stdout + server.output.stderr).not.toContain(token);
  });

  test("a task's token reaches only what it submitted, whatever keys it guesses", async () => {
    const key = { 'idempotency-key': 'guessable' };
    const theirs = await acme().submit('square', { n: 2 }, key);
    const [one, other] = [server.as(await mint({ task: 'square' })), server.as(await mint({ task: 'square' }))];
    const id = await one.submit('square', { n: 2 }, key);
    expect([id === theirs, await one.submit('square', { n: 2 }, key), (await acme().result(id)).body]).toEqual([
      false,
      id,
      4,
    ]);
    expect([(await one.result(id)).status, (await one.result(theirs)).status, (await other.result(id)).status]).toEqual(
      [200, 403, 403],
    );
    for (const header of [
      { 'raincheck-priority': '100' },
      { 'raincheck-callback': 'https://example.com' },
      { 'raincheck-tags': 'a' },
    ])
      expect((await one.post('/v1/tasks/square', { n: 1 }, header)).status).toBe(403);
    const uploader = server.as(await mint({ task: 'measure' }));
    const upload = await uploader.request('POST', '/v1/tasks/measure', {}, form([['csv', 'a']]));
    expect((await uploader.result(upload.body.id)).status).toBe(200);
  });

  test("a task's token cannot cancel an operation that others may share", async () => {
    const id = await acme().submit('shared', {}, { 'raincheck-delay': '1h' });
    const browser = server.as(await mint({ task: 'shared' }));
    expect([await browser.submit('shared'), (await browser.post(`/v1/operations/${id}/cancel`)).status]).toEqual([
      id,
      403,
    ]);
  });

  test('an expired token reads nothing, and its event stream has ended', async () => {
    const id = await acme().submit('echo', {}, { 'raincheck-delay': '1h' });
    const browser = server.as(await mint({ operation: id, ttl: '1s' }));
    await browser.get(`/v1/operations/${id}/events`);
    await expect.poll(async () => (await browser.get(`/v1/operations/${id}`)).status).toBe(401);
  });

  test.each([
    {},
    { task: 'echo', operation: 'x' },
    { task: 'echo', ttl: '25h' },
    { task: 'echo', ttl: 900 },
    { task: 'secret' },
  ])('%j is a 400', async (request) => expect((await admin().post('/v1/tokens', request)).status).toBe(400));
});
