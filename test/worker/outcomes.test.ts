import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { fileScope, type Server } from '../rig/deployment.js';
import { codesOf, unruly } from './probes.js';

const scope = fileScope();
let server: Server;
beforeAll(async () => {
  server = await (await unruly({ defer: scope.defer })).serve('--max-body', '100kb');
});
afterAll(scope.cleanUp);

describe('retries', () => {
  test('a throw is retried after a delay that doubles, and every attempt is on record', async () => {
    const id = await server.submit('flaky', { succeedOn: 3 });
    expect((await server.result(id)).body).toEqual({ attempt: 3 });
    const attempts = await server.attempts(id);
    expect(codesOf(attempts)).toEqual(['handler_error', 'handler_error', undefined]);
    const delayAfter = (n) => Date.parse(attempts[n + 1].startedAt) - Date.parse(attempts[n].finishedAt);
    expect(delayAfter(0)).toBeGreaterThanOrEqual(150);
    expect(delayAfter(1)).toBeGreaterThanOrEqual(300);
  });

  test('they run out, and the thrown text stays out of the message', async () => {
    const id = await server.submit('flaky', {});
    const { status, attempt, error } = await server.ended(id);
    expect([status, attempt, error.code]).toEqual(['failed', 3, 'handler_error']);
    expect(error.message).not.toContain('secret');
    expect(JSON.stringify(await server.attempts(id))).toContain('secret 2');
  });

  test('a TaskError is not retried', async () => {
    expect(await server.ended(await server.submit('refuses'))).toMatchObject({
      attempt: 1,
      error: { code: 'no_such_site', message: 'There is no such site.' },
    });
  });
});

test.each('undefined null symbol bigint bare circular revoked text huge getters inspect taskError'.split(' '))(
  'an odd thrown value (%s) fails the operation, and not its process',
  async (what) => {
    const operation = await server.ended(await server.submit('throws', { what }));
    expect(operation).toMatchObject({ status: 'failed', attempt: 1, error: { code: 'handler_error' } });
    expect(JSON.stringify(operation).length).toBeLessThan(20_000);
  },
);

describe('results', () => {
  test('nothing is null', async () => {
    expect(await server.run('returns', { what: 'nothing' })).toMatchObject({ status: 200, text: 'null' });
  });

  test.each([
    ['circular', /is circular/],
    ['bigint', /BigInt/],
    ['function', /is a function/],
    ['symbol', /is a symbol/],
    ['large', /120002 bytes.*ctx\.file.*--max-body/],
    ['deep', /nested too deeply|past the limit/],
    ['toJSON', /cannot be written as JSON\. /],
    ['bareToJSON', /cannot be written as JSON\. /],
  ])('one that cannot be stored (%s) is invalid_output at once', async (what, message) => {
    expect(await server.ended(await server.submit('returns', { what }))).toMatchObject({
      attempt: 1,
      error: { code: 'invalid_output', message: expect.stringMatching(message) },
    });
  });

  test('the output schema is enforced', async () => {
    expect((await server.run('checked', { n: 1 })).body).toBe(1);
    expect((await server.run('checked', { n: 0 })).body.error).toMatchObject({
      code: 'invalid_output',
      message: expect.stringContaining('result: too small'),
    });
  });
});
