import { expect, test } from 'vitest';
import { randomId } from '../../lifecycle/ids.js';
import { NATIVE_VERSION } from '../../worker/http/native.js';
import { readWorkRequest } from './read.js';

const child = { id: randomId(), input: '{}' };
const group = { name: 'g', indexes: [0], failsFast: true };

function read(call: object) {
  const calls = [{ id: randomId(), fence: '1-a', ...call }];
  const native = { version: NATIVE_VERSION, calls, checksInput: [], checksOutput: [] };
  const worker = { id: 'w', name: 'w', tasks: [], capacity: 1 };
  return readWorkRequest(Buffer.from(JSON.stringify({ worker, native })));
}

const settle = (ending: object) => ({ verb: 'settle', task: 't', ranMs: 1, ending });
const suspend = (fields: object) => settle({ kind: 'suspend', waitsFor: 'sleep', ...fields });
const append = (fields: object) => ({
  verb: 'journal',
  request: { verb: 'append', entries: [{ text: '{}' }], ...fields },
});
const start = (fields: object) => append({ children: { task: 't', children: [child], group, ...fields } });

test.each([
  suspend({ wakeAt: 1, progress: '{"done":1,"total":2,"seen":3}', error: '{"code":"a","message":"b"}' }),
  append({ entries: [{ text: '1' }, { text: '2' }] }),
  start({ lineage: '[1]' }),
  start({ children: [{ ...child, tags: ['a', 'b'] }] }),
])('call %# is passed on as it was sent', (call) => {
  expect(read(call).native.calls).toMatchObject([call]);
});

test.each([
  ['wakeAt must be a number from', suspend({ wakeAt: 1e16 })],
  ['progress must be JSON text', suspend({ progress: '{' })],
  ['progress must be an object', suspend({ progress: 'null' })],
  ['error.code is missing', suspend({ error: '{}' })],
  ['files must be a list', settle({ kind: 'succeed', result: '1', files: '1' })],
  ['waitedMs must be a number from', settle({ kind: 'release', waitedMs: 1e300 })],
  ['at least one entry', append({ entries: [] })],
  ['no name twice', append({ entries: Array(2).fill({ name: 'a', text: '1' }) })],
  ['no id twice', start({ children: [child, child], group: undefined })],
  ['one index for each child', start({ group: { ...group, indexes: [] } })],
  ['indexes[0] must be a whole number', start({ group: { ...group, indexes: [2 ** 31] } })],
  ['no tag twice', start({ children: [{ ...child, tags: ['a', 'a'] }] })],
  ['tags[0] must be a tag', start({ children: [{ ...child, tags: ['\0'] }] })],
  ['tags[0] must be a tag', start({ children: [{ ...child, tags: ['raincheck.schedule'] }] })],
  ['lineage must be JSON text', start({ lineage: 'a' })],
])('a call that would break a write or a later list is refused: %s', (cause, call) => {
  expect(() => read(call)).toThrow(cause);
});
