/** The limits of docs/output.md. */
import assert from 'node:assert/strict';
import { MB } from '../../rig.mjs';
import { times } from '../server.mjs';

/** Reads all of an ended operation's `output` or `logs`. */
export async function readAll(server, id, journal) {
  const pages = [];
  for (let body = { next: 0 }; !body.done; pages.push(body[journal]))
    ({ body } = await server.admin.get(`/v1/operations/${id}/${journal}?after=${body.next}`));
  return pages.flat();
}

const emitting = (task, expected) => (server, size) =>
  server.runAt(task, size, async (_, id) => {
    const values = (await readAll(server, id, 'output')).map(({ value }) => value);
    assert.ok(JSON.stringify(values) === JSON.stringify(expected(size)), `The output is wrong, at ${size}.`);
  });

const logging = (task, check) => (server, size) =>
  server.runAt(task, size, async (_, id) => check(await readAll(server, id, 'logs'), size));

export const OUTPUT = {
  'output-value-bytes': {
    usual: 10_000,
    most: MB,
    refusal: /^424 invalid_output: .*1048576/,
    attempt: emitting('emits-one', (size) => ['x'.repeat(size - 2)]),
  },
  'output-values': {
    usual: 5000,
    most: 500_000,
    refusal: /^424 invalid_output: .*500000 values/,
    attempt: emitting('emits-many', (size) => times(size, Number)),
  },
  'output-kb': {
    usual: 100,
    most: 16 * 1024,
    refusal: /^424 invalid_output: .*16 MB/,
    attempt: emitting('emits-kilobytes', (size) => Array(size).fill('x'.repeat(1022))),
  },
  'log-lines': {
    usual: 50,
    most: 1000,
    attempt: logging('logs-many', (lines, size) =>
      assert.deepEqual(
        lines.map(({ message }) => message),
        times(size, String).slice(-1000),
      ),
    ),
  },
  'log-line-length': {
    usual: 100,
    most: 2000,
    attempt: logging('logs-long', ([{ message, fields }], size) => {
      assert.ok(size <= 2000 ? message.length === size && fields.more === message : message.length <= 2001);
      assert.ok(JSON.stringify(fields).length < 4200);
    }),
  },
};
