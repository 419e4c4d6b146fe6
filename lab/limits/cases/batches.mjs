/** The limits of docs/batches.md and docs/files.md. */
import assert from 'node:assert/strict';
import { MB } from '../../rig.mjs';
import { filler, times, unlessRefused } from '../server.mjs';

const LINES = { 'content-type': 'application/x-ndjson' };
const postBatch = (server, chunks, headers) =>
  server.stream('POST', '/v1/tasks/echo/batch', { ...LINES, ...headers }, chunks);

function* lines(count) {
  for (let from = 0; from < count; from += 1000)
    yield times(Math.min(1000, count - from), (n) => `{"size":${from + n}}\n`).join('');
}

const hasResults = (server, count) =>
  async function check({ id }) {
    const { results } = (await server.outcome(id)).body;
    const { text } = await server.get(new URL(results.url, `${server.url}/v1/operations/${id}/result`));
    const right = text.split('\n').filter((line, index) => line && JSON.parse(line).result === index);
    assert.equal(right.length, count);
  };

/** A million would take minutes to run. `npm run growth` does that. */
async function storeBatch(server, size) {
  return unlessRefused(await postBatch(server, lines(size), { 'raincheck-delay': '1d' }), async ({ id }) =>
    assert.equal((await server.get(`/v1/operations/${id}?include=input`)).body.input.total, size),
  );
}

/** One input, whose text with `before` and `after` has `size` bytes. */
function padded(size, before, after) {
  const [start, end] = [`${before}{"size":0,"pad":"`, `"}${after}`];
  return filler(size - start.length - end.length, start, end);
}

export const FORM = { 'content-type': 'multipart/form-data; boundary=the-end' };
export const form = (size) =>
  filler(size, '--the-end\r\nContent-Disposition: form-data; name="file"; filename="a"\r\n\r\n', '\r\n--the-end--\r\n');

const BODY = { usual: 100_000, most: 10 * MB, refusal: /^413 too_large: .*10485760 bytes/ };

export const BATCHES = {
  'batch-run': {
    usual: 5000,
    attempt: async (server, size) => unlessRefused(await postBatch(server, lines(size)), hasResults(server, size)),
  },
  'batch-inputs': { usual: 10_000, most: 1_000_000, refusal: /^413 too_large: .*1000000 inputs/, attempt: storeBatch },
  'batch-line-bytes': {
    ...BODY,
    attempt: async (server, size) =>
      unlessRefused(await postBatch(server, padded(size, '', '')), hasResults(server, 1)),
  },
  'batch-array-bytes': {
    ...BODY,
    async attempt(server, size) {
      const answer = await postBatch(server, padded(size, '[', ']'), { 'content-type': 'application/json' });
      return unlessRefused(answer, hasResults(server, 1));
    },
  },
  'upload-bytes': {
    usual: 10 * MB,
    most: 256 * MB,
    refusal: /^413 too_large: .*256 MB/,
    attempt: async (server, size) =>
      unlessRefused(await server.stream('POST', '/v1/tasks/weigh', FORM, form(size)), async ({ id }) =>
        assert.equal((await server.outcome(id)).body, size),
      ),
  },
};
