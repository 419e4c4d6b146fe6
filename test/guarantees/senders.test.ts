import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { fileScope } from '../rig/deployment.js';
import { ROOT, raincheck, tempFolder } from '../rig/process.js';
import { guaranteeSite, KEYS, keyOf, newSender, type Site } from './guarantee-site.js';

const { defer, cleanUp } = fileScope();
let site: Site;
/** Two gateways to one store. A gap that `api` sees outlasts the tests; one that `shortGap` sees times out. */
let api;
let shortGap;
let globex;

beforeAll(async () => {
  site = await guaranteeSite({ env: KEYS, defer });
  const servers = await Promise.all([
    site.serve('--gap-timeout', '1h'),
    site.serve('--gap-timeout', '300ms', '--workers', '0'),
  ]);
  [api, shortGap] = servers.map((server) => server.as(keyOf('acme')));
  globex = servers[0].as(keyOf('globex'));
});
afterAll(cleanUp);

const refusal = ({ status, body }) => [status, body.code];

test('3, 1, 2, 2 runs as 1, 2, 3', async () => {
  const number = newSender();
  const third = await api.submit('single', { n: 3 }, number(3));
  const first = await api.submit('single', { n: 1 }, number(1));
  await api.ended(first);
  expect(await api.operation(third)).toMatchObject({ status: 'queued', waitsFor: 'sender', attempt: 0 });
  const second = await api.submit('single', { n: 2 }, number(2));
  expect(await api.submit('single', { n: 2 }, number(2))).toBe(second);
  await api.ended(third);
  expect(site.starts(first, second, third)).toEqual([first, second, third]);
});

test('repeats that race through two gateways are one operation, which runs once', async () => {
  const number = newSender();
  const ids = await Promise.all(
    Array.from({ length: 20 }, (_, index) =>
      (index % 2 ? api : shortGap).submit('debit', { account: 'race' }, number(1)),
    ),
  );
  expect(new Set(ids).size).toBe(1);
  expect((await shortGap.run('debit', { account: 'race' }, number(1))).body).toEqual({ attempt: 1 });
  expect(site.starts(ids[0])).toHaveLength(1);
});

test('a repeat may reorder its keys, but not change its input or its task', async () => {
  const number = newSender();
  const id = await api.submit('plain', { a: 1, b: '\0\ud800' }, number(1));
  expect(await shortGap.submit('plain', { b: '\0\ud800', a: 1 }, number(1))).toBe(id);
  const changed = await shortGap.post('/v1/tasks/plain', { a: 1, b: '\0\ud801' }, number(1));
  expect(refusal(changed)).toEqual([422, 'idempotency_mismatch']);
  const moved = await shortGap.post('/v1/tasks/single', { a: 1, b: '\0\ud800' }, number(1));
  expect(refusal(moved)).toEqual([422, 'idempotency_mismatch']);
});

test('a repeat never reopens a failure, and is refused once the operation is deleted', async () => {
  const number = newSender();
  const input = { site: 'repeated', cure: site.newLatch().path, code: 'refused' };
  const id = await api.submit('identified', input, number(1));
  await api.ended(id);
  expect((await shortGap.run('identified', input, number(1))).body.error.code).toBe('refused');
  expect((await api.request('DELETE', `/v1/operations/${id}`)).status).toBe(204);
  for (const gateway of [api, shortGap]) {
    expect(refusal(await gateway.post('/v1/tasks/identified', input, number(1)))).toEqual([409, 'already_processed']);
  }
  expect(site.starts(id)).toHaveLength(1);
});

test('a gap times out, and the missing number is still accepted, once', async () => {
  const number = newSender();
  const second = await shortGap.ended(await shortGap.submit('plain', {}, number(2)));
  expect(second.status).toBe('succeeded');
  expect(Date.parse(second.startedAt) - Date.parse(second.createdAt)).toBeGreaterThanOrEqual(300);

  const late = await api.submit('plain', {}, number(1));
  expect((await api.ended(late)).status).toBe('succeeded');
  expect(await api.submit('plain', {}, number(1))).toBe(late);
  await api.request('DELETE', `/v1/operations/${late}`);
  expect(refusal(await api.post('/v1/tasks/plain', {}, number(1)))).toEqual([409, 'already_processed']);
});

test('a missing number is refused once the sender is 10,000 past it', async () => {
  const number = newSender();
  expect((await shortGap.run('plain', {}, number(10_001))).status).toBe(200);
  expect(refusal(await api.post('/v1/tasks/plain', {}, number(1)))).toEqual([409, 'already_processed']);
  expect((await api.run('plain', {}, number(2))).status).toBe(200);
});

test('a held number that is canceled and deleted stays used, and holds up nothing', async () => {
  const number = newSender();
  const second = await api.submit('plain', {}, number(2));
  const third = await api.submit('plain', {}, number(3));
  await api.post(`/v1/operations/${second}/cancel`);
  await api.request('DELETE', `/v1/operations/${second}`);
  await api.submit('plain', {}, number(1));
  expect((await api.ended(third)).status).toBe('succeeded');
  expect(refusal(await api.post('/v1/tasks/plain', {}, number(2)))).toEqual([409, 'already_processed']);
  expect(site.starts(second)).toEqual([]);
});

test('one numbering spans tasks', async () => {
  const number = newSender();
  const input = { account: 'spanning' };
  const third = await api.submit('debit', input, number(3));
  const second = await api.submit('credit', input, number(2));
  const first = await api.submit('debit', input, number(1));
  await api.ended(third);
  expect(site.starts(first, second, third)).toEqual([first, second, third]);
});

test('tenants that use one sender name each have their own numbering', async () => {
  const number = newSender();
  const held = await globex.submit('plain', {}, number(2));
  expect((await api.run('plain', { from: 'acme' }, number(1))).status).toBe(200);
  expect((await globex.operation(held)).waitsFor).toBe('sender');
  expect((await globex.run('plain', { from: 'globex' }, number(1))).status).toBe(200);
  expect((await globex.ended(held)).status).toBe('succeeded');
});

test('an exactly-once task needs a number or a key', async () => {
  const input = { account: 'keyed' };
  const bare = await api.post('/v1/tasks/debit', input);
  expect(refusal(bare)).toEqual([400, 'invalid_input']);
  expect(bare.body.detail).toMatch(/Idempotency-Key.*Raincheck-Sender/);
  const id = await api.submit('debit', input, { 'idempotency-key': 'k' });
  expect(await shortGap.submit('debit', input, { 'idempotency-key': '"k"' })).toBe(id);
  expect((await api.ended(id)).position).toBe(1);
});

test('the command line numbers a submit, and repeats it', async () => {
  const flags = ['--sender', 'shell', '--sequence', '1', '--url', api.url];
  const env = { RAINCHECK_KEY: keyOf('acme') };
  const { stdout, stderr } = await raincheck(['submit', 'plain', '{}', ...flags], { env });
  const id = await api.submit('plain', {}, { 'raincheck-sender': 'shell', 'raincheck-sequence': '1' });
  expect(stdout.trim(), stderr).toBe(id);
});

describe('bad input stores nothing and uses up no number', () => {
  const sequences = ['0', '-1', '1.5', '1e3', 'one', '', '9007199254740993'];
  test.each([
    ...sequences.map((n) => [`the sequence "${n}"`, 'plain', { 'raincheck-sequence': n }, /positive integer/]),
    ['a sender with no sequence', 'plain', { 'raincheck-sequence': undefined }, /go together/],
    ['a sequence with no sender', 'plain', { 'raincheck-sender': undefined }, /go together/],
    ['an empty sender', 'plain', { 'raincheck-sender': '' }, /sender's name/],
    ['a delay with no unit', 'plain', { 'raincheck-delay': '30' }, /with a unit/],
    ['a negative delay', 'plain', { 'raincheck-delay': '-5s' }, /delay/],
    ['a priority out of range', 'plain', { 'raincheck-priority': '101' }, /-100 to 100/],
    ['a misspelt header', 'plain', { 'raincheck-dealy': '1h' }, /Did you mean "Raincheck-Delay"/],
    ['input that does not fit', 'typed', {}, /cents/],
    ['an identity that throws', 'identified', {}, /identity of task "identified"/],
    ['an order.key that throws', 'ordered', {}, /order.key of task "ordered"/],
  ])('%s', async (_, task, changes, detail) => {
    const number = newSender();
    const newest = async () => (await api.get('/v1/operations?limit=1')).body.operations[0]?.id;
    const before = await newest();
    const headers = Object.entries({ ...number(1), ...changes }).filter(([, value]) => value !== undefined);
    const answer = await api.post(`/v1/tasks/${task}`, {}, Object.fromEntries(headers));
    expect(refusal(answer)).toEqual([400, 'invalid_input']);
    expect(answer.body.detail).toMatch(detail);
    expect(await newest()).toBe(before);
    expect((await api.run('plain', { corrected: true }, number(1))).status).toBe(200);
  });

  test('a bad cron line stops the start, and is named', async () => {
    const file = join(tempFolder(), 'tasks.mjs');
    const options = "{ name: 'nightly', schedule: { cron: '61 * * * *' }, run() {} }";
    const library = JSON.stringify(join(ROOT, 'dist/index.js'));
    writeFileSync(file, `import { task } from ${library};\nexport const nightly = task(${options});`);
    const { code, stderr } = await raincheck(['serve', file, '--port', '0']);
    expect(code).not.toBe(0);
    expect(stderr).toMatch(/nightly/);
    expect(stderr).toMatch(/cron/);
  });
});
