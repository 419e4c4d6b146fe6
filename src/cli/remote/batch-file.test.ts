import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import { expect, test } from 'vitest';
import { tempFolder } from '../../../test/rig/process.js';
import { arrayToLines } from './array-to-lines.js';
import { openBatch } from './batch-file.js';

const valuesIn = (lines) =>
  lines
    .split('\n')
    .filter((line) => line.trim())
    .map((line) => JSON.parse(line));

async function read(content, name = 'inputs') {
  const path = join(tempFolder(), name);
  writeFileSync(path, content);
  return valuesIn(await text((await openBatch(path)).lines.pieces()));
}

test.each([
  ['1\r\n\r\n2', [1, 2]],
  ['\ufeff [\r\n 1,\r\n {"a":\n[2, 3]}\r\n]\r\n', [1, { a: [2, 3] }]],
  ['[1,2]\n', [1, 2]],
  ['[1]\n[2]\n', [[1], [2]]],
  ['[ ]', []],
])('%j has the inputs %j', async (content, inputs) => {
  expect(await read(content)).toEqual(inputs);
});

test('the name settles whether one line is an array of inputs', async () => {
  expect(await read('[1,2]\n', 'one.jsonl')).toEqual([[1, 2]]);
});

test.each([
  [' \n', 'is empty'],
  ['[1,2', 'no closing ]'],
  ['[1,,2]', 'Input 2 of the batch is missing'],
  ['[1,]', 'Input 2 of the batch is missing'],
  ['[1},2]', 'closes nothing'],
  ['[1] 2', 'goes on after'],
])('%j is refused', async (content, message) => {
  await expect(read(content)).rejects.toThrow(message);
});

test('an array may be cut into chunks anywhere', async () => {
  const inputs = ['a,"]\\', { 'é}': ['\n'] }];
  const bytes = [...Buffer.from(JSON.stringify(inputs, null, 2))].map((byte) => Buffer.of(byte));
  expect(valuesIn(await text(arrayToLines(Readable.from(bytes))))).toEqual(inputs);
});
