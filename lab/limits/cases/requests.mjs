/** The limits of docs/limits.md that `npm run stress` and `test/limits` do not take this far. */
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { json } from 'node:stream/consumers';
import { times, unlessRefused } from '../server.mjs';
import { FORM, form } from './batches.mjs';

async function runRows(server, task, rows) {
  const accepted = await server.post(`/v1/tasks/${task}`, rows);
  return unlessRefused(accepted, async ({ id }) => assert.equal((await server.outcome(id)).body, rows.length));
}

async function submitWithOptions(server, size) {
  // The object and the array count too.
  const params = { task: 'echo', options: { tags: Array(size - 1).fill('a') } };
  const { body } = await server.post('/v1/rpc', { jsonrpc: '2.0', id: 1, method: 'operations.submit', params });
  if (body.error) return `${body.error.code} ${body.error.message}`;
  assert.deepEqual(body.result.tags, ['a']);
}

/** Opens requests until one is refused or `size` are waiting to send their bodies. Another tenant must still be served. */
const holdingOpen = (task, headers, body) =>
  async function attempt(server, size) {
    const held = [];
    let refusal;
    while (held.length < size && !refusal) {
      const sending = server.open('POST', `/v1/tasks/${task}`, { ...headers, expect: '100-continue' });
      const answered = once(sending, 'response').then(async ([each]) => ({
        status: each.statusCode,
        body: await json(each),
      }));
      const early = await Promise.race([answered, once(sending, 'continue').then(() => undefined)]);
      if (early) refusal = await unlessRefused(early);
      else held.push({ sending, answered });
    }
    assert.equal((await server.as('GLOBEX').post('/v1/tasks/echo')).status, 202);
    for (const { sending } of held) sending.end(body);
    for (const { answered } of held) assert.equal((await answered).status, 202);
    return refusal;
  };

export const REQUESTS = {
  'checked-rows': {
    usual: 10_000,
    attempt: (server, size) =>
      runRows(
        server,
        'rows',
        times(size, (n) => ({ n: n % 10 })),
      ),
  },
  'schema-defaults-mb': {
    usual: 1,
    most: 40,
    refusal: /^413 too_large: .*(41943040|40 MB)/,
    // Equal defaults in a row are stored once, so every other row has a value of its own.
    attempt: (server, size) =>
      runRows(
        server,
        'defaults',
        times(2 * size, (n) => (n % 2 ? {} : { note: '' })),
      ),
  },
  'rpc-option-values': { usual: 10, most: 1000, refusal: /^413 .*1000 values/, attempt: submitWithOptions },
  'dead-letter-filter': {
    usual: 100,
    most: 16_384,
    refusal: /^413 too_large: .*16384/,
    attempt: async (server, size) =>
      unlessRefused(await server.send('/v1/dead-letters/retry', '{"all":true}'.padEnd(size)), ({ count }) =>
        assert.equal(count, 0),
      ),
  },
  'tenant-requests': {
    usual: 20,
    most: 750,
    refusal: /^503 unavailable: .*(--max-requests|share)/,
    flags: ['--max-requests', '1000'],
    attempt: holdingOpen('echo', { 'content-type': 'application/json' }, '{}'),
  },
  'open-uploads': {
    usual: 20,
    most: 3072,
    refusal: /^503 unavailable: .*upload/,
    attempt: holdingOpen('weigh', FORM, [...form(1)].join('')),
  },
};
