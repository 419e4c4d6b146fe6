/** Sends a server changed tokens, real tokens on every route, and any request for a token. */
import assert from 'node:assert/strict';
import fc from 'fast-check';
import { bearerOf } from '#built/api/access.js';
import { isToken } from '#built/operations/tokens.js';
import { linearTime, requireClear } from '../checks.mjs';
import { anyOf, damaged, joined, withValuesReplaced } from '../damage.mjs';
import { serve } from '../server.mjs';

const TOKENS = [...'Aaz09_-=+/., ', 'rct_', 'Bearer '];
const ALPHABET = 'ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_';
/** In the input and result of each operation that the tokens are not for. */
const PRIVATE = 'private-data';
const DAY_MS = 86_400_000;

const ROUTES = [
  ...[
    '',
    '?include=input',
    '/result',
    '/attempts',
    '/output',
    '/logs',
    '/steps',
    '/uploads',
    '/children',
    '/events',
  ].map((end) => `GET /v1/operations/ID${end}`),
  ...['cancel', 'retry', 'signals/go'].map((end) => `POST /v1/operations/ID/${end}`),
  ...['operations', 'schedules', 'stats', 'webhook-secret', 'streams/other/key'].map((end) => `GET /v1/${end}`),
  ...['tasks/other', 'tasks/echo/batch', 'tasks/echo/pause', 'tokens', 'work'].map((end) => `POST /v1/${end}`),
  ...['DELETE /v1/operations/ID', 'PUT /v1/schedules/a', 'POST /v1/dead-letters/purge', 'POST /mcp', 'GET /metrics'],
];

export async function tokens(sandbox, options) {
  const api = await serve(sandbox, options);
  const [acme, globex] = [api.as('ACME'), api.as('GLOBEX')];
  const own = await acme.submit('echo');
  const others = [await acme.submit('echo', PRIVATE), await globex.submit('echo', PRIVATE)];
  await Promise.all([own, ...others].map(api.as('ADMIN').ended));
  const create = async (scope) => (await acme.post('/v1/tokens', { ...scope, ttl: '2h' })).body.token;
  const [forOperation, forTask] = [await create({ operation: own }), await create({ task: 'echo' })];

  function ask(method, path, token, isInQuery) {
    const query = `${path.includes('?') ? '&' : '?'}${new URLSearchParams({ token })}`;
    const headers = { 'content-type': 'application/json', ...(!isInQuery && { authorization: `Bearer ${token}` }) };
    return api.request(method, isInQuery ? path + query : path, headers, /^P/.test(method) ? '{}' : undefined);
  }

  /** Base64 has spare bits in its last character, so each character is tried in each place. */
  const withOneChanged = fc
    .tuple(fc.nat(forOperation.length - 1), anyOf(...ALPHABET))
    .map(([at, char]) => forOperation.slice(0, at) + char + forOperation.slice(at + 1));
  const changed = fc.oneof(withOneChanged, damaged(fc.constant(forOperation), TOKENS));

  async function checkChanged([token, prefersQuery]) {
    const isInQuery = prefersQuery || /[^ -~]/.test(token);
    const { status, body } = await ask('GET', `/v1/operations/${own}`, token, isInQuery);
    assert.equal(status, (isInQuery ? token : token.trim()) === forOperation ? 200 : 401);
    if (status === 401) requireClear(body.detail);
    return status === 200;
  }

  async function checkRoute([token, route, id, isInQuery]) {
    const [method, path] = route.split(' ');
    const { status, text } = await ask(
      method,
      path.replace('ID', encodeURIComponent(id.toWellFormed())),
      token,
      isInQuery,
    );
    assert.ok(status >= 400 && !text.includes(PRIVATE), `It got ${status}: ${text}`);
    return false;
  }

  async function checkRequest(request) {
    const { status, body } = await acme.send('/v1/tokens', JSON.stringify(request) ?? '');
    if (status >= 400) return requireClear(body.detail) ?? false;
    assert.ok(isToken(body.token) && Date.parse(body.expiresAt) <= Date.now() + DAY_MS + 1000);
    for (const id of [own, ...others]) {
      const mayRead = request.operation === id && id !== others[1];
      assert.equal((await api.as(body.token).get(`/v1/operations/${id}`)).status, mayRead ? 200 : 403);
    }
    return true;
  }

  const ids = fc.oneof(anyOf(...others), damaged(anyOf(...others), [...TOKENS, own]));
  const scope = fc.oneof(
    fc.record({ operation: anyOf(own, ...others) }),
    fc.record({ task: anyOf('echo', 'raincheck.batch') }),
  );
  const terms = fc.record(
    { ttl: anyOf('1m', '24h', '25h', '0s'), tenant: anyOf('acme', 'globex') },
    { requiredKeys: [] },
  );
  const requests = withValuesReplaced(
    fc.tuple(scope, terms).map((parts) => Object.assign({}, ...parts)),
    fc.oneof(fc.jsonValue(), anyOf(undefined, null, '\0', '\ud800', '__proto__', [own], 'a'.repeat(5000))),
  );
  return {
    'a changed token opens nothing': [fc.tuple(changed, fc.boolean()), checkChanged],
    'a real token opens nothing else': [
      fc.tuple(
        anyOf(forOperation, forTask),
        anyOf(...ROUTES),
        ids.filter((id) => id !== own),
        fc.boolean(),
      ),
      checkRoute,
    ],
    'a request gets a token for only what it names, or a clear refusal': [requests, checkRequest],
    'linear time': linearTime(
      joined('Bearer ', anyOf(forTask)),
      TOKENS,
      (authorization) => isToken(bearerOf({ authorization })) || undefined,
    ),
  };
}
