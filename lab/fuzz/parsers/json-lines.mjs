/** Compares the readers of a batch, whose bytes arrive in any chunks, with a split of the whole text and `JSON.parse`. */
import assert from 'node:assert/strict';
import { isUtf8 } from 'node:buffer';
import { request } from 'node:http';
import { buffer, json } from 'node:stream/consumers';
import { setImmediate as nextTurn } from 'node:timers/promises';
import fc from 'fast-check';
import { arrayToLines } from '#built/cli/remote/array-to-lines.js';
import { linesOf } from '#built/protocol/lines.js';
import { linearTime, outcomeOf, requireClear } from '../checks.mjs';
import { anyOf, chunked, cuts, damaged, joined } from '../damage.mjs';
import { JSON_TOKENS, jsonText, parsed } from '../json-text.mjs';
import { serve } from '../server.mjs';
import { isInput } from './numbers.mjs';

const TOKENS = [...JSON_TOKENS, '\n', '\r\n'];
const number = fc.integer().map(String);
const byteOrderMark = anyOf('', '\ufeff');
const line = joined(jsonText(number, ['', ' ', '\t']), anyOf('\n', '\r\n', '\n\n', '\n \r\n'));
const files = joined(
  byteOrderMark,
  fc.array(line, { maxLength: 6 }).map((lines) => lines.join('')),
  anyOf('', '7', '"é"\r'),
);
const bodies = fc.oneof(
  fc.oneof(files, damaged(files, TOKENS)).map((text) => Buffer.from(text)),
  files.map((text) => Buffer.from(text, 'latin1')),
);
const items = fc.array(jsonText(number), { maxLength: 5 }).map((all) => all.join());

/** Latin-1 keeps each byte as it is. */
const splitWhole = (bytes) => bytes.toString('latin1').split('\n');

async function readLines(chunks) {
  const lines = [];
  for await (const each of linesOf(chunks)) lines.push(each);
  // Read only now, to catch a buffer that is used again.
  return lines.map((each) => each.toString('latin1'));
}

async function checkLines([bytes, places]) {
  const expected = splitWhole(bytes);
  assert.deepEqual(await readLines(chunked(bytes, places)), expected.at(-1) ? expected : expected.slice(0, -1));
  return true;
}

async function checkArray([mark, rest, places]) {
  const text = `[${rest}`.toWellFormed();
  const { value } = await outcomeOf(() => buffer(arrayToLines(chunked(Buffer.from(mark + text), places))));
  const lines = value?.toString().split('\n');
  const inputs = lines?.filter((each) => /[^ ]/.test(each)).map(parsed);
  const read = inputs?.every(Boolean) ? inputs.map((input) => input.value) : undefined;
  assert.deepEqual(read, parsed(text)?.value);
  return read !== undefined;
}

async function postInChunks(url, chunks) {
  const headers = { authorization: 'Bearer ACME', 'content-type': 'application/x-ndjson' };
  const sending = request(`${url}/v1/tasks/echo/batch`, { method: 'POST', headers, agent: false });
  const answered = new Promise((resolve, reject) => sending.on('response', resolve).on('error', reject));
  for (const chunk of chunks) await nextTurn(sending.write(chunk));
  sending.end();
  const answer = await answered;
  return { status: answer.statusCode, body: await json(answer) };
}

async function checkBatch(api, [bytes, places]) {
  const lines = splitWhole(bytes).map((each) => Buffer.from(each, 'latin1'));
  const texts = lines.map((each) => each.toString().trim());
  const verdicts = texts.map((text, index) => isUtf8(lines[index]) && (text === '' || isInput(text)));
  fc.pre(!verdicts.includes(undefined));
  const { status, body } = await postInChunks(api.url, chunked(bytes, places));
  if (verdicts.includes(false)) {
    assert.deepEqual([status, body.detail?.split(':')[0]], [400, `Line ${verdicts.indexOf(false) + 1}`]);
    requireClear(body.detail);
    return false;
  }
  assert.equal(status, 202, body.detail);
  const { results } = (await api.result(body.id)).body;
  const { text } = await api.get(new URL(results.url, `${api.url}/v1/operations/${body.id}/result`));
  const outcomes = text.split('\n').filter(Boolean);
  assert.equal(
    JSON.stringify(outcomes.map((each) => JSON.parse(each).result)),
    JSON.stringify(
      texts
        .filter(Boolean)
        .map(parsed)
        .map(({ value }) => value),
    ),
  );
  return true;
}

export async function jsonLines(sandbox, options) {
  const api = (await serve(sandbox, options)).as('ACME');
  const arrays = joined(items, anyOf(']', ']\n', ' ] \r\n'));
  const inSmallChunks = (text) => text.match(/.{1,16}/gs).map((piece) => Buffer.from(piece));
  return {
    'any chunks give the same lines': [fc.tuple(bodies, cuts), checkLines],
    'an array becomes the lines of its items': [
      fc.tuple(byteOrderMark, fc.oneof(arrays, damaged(arrays, TOKENS)), cuts),
      checkArray,
    ],
    'a server runs each input, or names the first bad line': [fc.tuple(bodies, cuts), (sent) => checkBatch(api, sent)],
    'linear time': linearTime(files, JSON_TOKENS, (text) => readLines(inSmallChunks(text))),
  };
}
