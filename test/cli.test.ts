import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { endedId, newGate, sharedServer } from './rest/shared-server.js';
import { deployment, serve } from './rig/deployment.js';
import { launch, ROOT, raincheck, tempFolder } from './rig/process.js';

const BROKEN_TASK =
  "export const broken = task({ name: 'broken', retries: 1, backoff: 1, run: ({ text }) => { throw new Error(text); } });";
const AS_TERMINAL = { TERM: 'xterm', NODE_OPTIONS: '--import=data:text/javascript,process.stderr.isTTY=true' };

const server = sharedServer([], {}, `${ROOT}/test/protocols/tasks.ts`);

const start = (target, args, { env, ...options } = {}) =>
  launch(args, { ...options, env: { RAINCHECK_URL: target.url, ...env } });
const cliAt = (target, ...args) => start(target, args).closed;
const cli = (...args) => cliAt(server, ...args);

async function jsonAt(target, ...args) {
  const { code, stdout, stderr } = await cliAt(target, ...args, '--json');
  expect({ code, stderr }).toEqual({ code: 0, stderr: '' });
  return JSON.parse(stdout);
}
const json = (...args) => jsonAt(server, ...args);

function expectRefusal({ code, stdout, stderr }, pattern, codes = [1, 4]) {
  expect(codes).toContain(code);
  expect(stdout).toBe('');
  expect(stderr).toMatch(/^.+\n$/);
  expect(stderr).toMatch(pattern);
}

test('output and logs follow an operation to its end, tell of a reset, and print no escapes', async () => {
  const { gate, open } = newGate(server);
  const id = await server.submit('revise', { gate, last: '\x1b[2J\x9b\n' });
  const [output, logs] = ['output', 'logs'].map((command) => start(server, [command, id, '--follow']));
  const [soFar] = await Promise.all([cli('output', id), output.printed(/"draft"/)]);
  expect([soFar.code, soFar.stderr]).toEqual([0, expect.stringContaining('Add --follow')]);
  open();
  const escaped = '\\u001b[2J\\u009b\\n';
  expect(await output.closed).toMatchObject({
    code: 0,
    stdout: `{"status":"failed"}\n"draft"\n"${escaped}"\n`,
    stderr: expect.stringMatching(/^Reset: .*keep the first 1 /),
  });
  expect((await logs.closed).stdout).toContain(`info   attempt 2  ${escaped}  {"last":"${escaped}"}\n`);
});

describe('submit', () => {
  test('prints only the id, which leads to the result', async () => {
    const { code, stdout, stderr } = await cli('submit', 'add', '{"a":1,"b":2}');
    expect(code).toBe(0);
    expect(stdout).toMatch(/^\S+\n$/);
    const id = stdout.trim();
    expect(stderr).toContain(`raincheck result ${id} --wait`);
    expect(await json('result', id, '--wait')).toEqual({ sum: 3 });
  });

  test('takes a file with a byte-order mark, standard input, or nothing', async () => {
    const path = join(tempFolder(), 'input.json');
    writeFileSync(path, '\ufeff{"from":"fïle"}');
    expect(await json('submit', 'echo', `@${path}`, '--wait')).toEqual({ from: 'fïle' });
    const piped = await start(server, ['submit', 'echo', '-', '--wait'], { stdin: '[1]' }).closed;
    expect(JSON.parse(piped.stdout)).toEqual([1]);
    expect(await json('submit', 'echo', '--wait')).toEqual({});
  });

  test.each([
    [['echo', '{"n":9007199254740993}'], /9007199254740993/],
    [['echo', '{oops'], /JSON/],
    [['echo', '-'], /input is empty/],
    [['echo', '@missing.json'], /Cannot read the input file "missing.json"/],
    [['ecko'], /Did you mean "echo"/],
    [['echo', '--delay', '5'], /delay/i],
    [['echo', '--priority', '-101'], /priority/i],
    [['echo', '--sender', 'till'], /sequence/i],
    [['inspect', '--file', 'rows.csv'], /NAME=PATH/],
    [['inspect', '--file', 'data=missing.csv'], /Cannot read "missing.csv"/],
  ])('%j is refused in one line', async (args, pattern) => {
    expectRefusal(await cli('submit', ...args), pattern);
  });

  test('an input far past the limit is refused as too large', async () => {
    const small = await serve('--max-body', '1kb');
    const stdin = JSON.stringify('x'.repeat(8_000_000));
    expectRefusal(await start(small, ['submit', 'echo', '-'], { stdin }).closed, /--max-body/);
  });

  test('submits are one operation only when they share a key', async () => {
    const submit = async (...flags) => (await json('submit', 'echo', ...flags)).id;
    expect(await submit('--key', 'clé 1')).toBe(await submit('--key', 'clé 1'));
    expect(await submit()).not.toBe(await submit());
  });

  test('a delay and a gap in the numbering hold an operation', async () => {
    expect(await json('submit', 'echo', '--delay', '1h')).toMatchObject({ waitsFor: 'delay' });
    expect(await json('submit', 'echo', '--sender', 'till', '--sequence', '2')).toMatchObject({ waitsFor: 'sender' });
  });

  test('--wait fails with the code and message of a failed operation', async () => {
    const { code, stdout, stderr } = await cli('submit', 'refuse', '{"code":"no","message":"a\\u001b[2Jb"}', '--wait');
    expect({ code, stdout }).toEqual({ code: 1, stdout: '' });
    expect(stderr).toContain('no: a\\u001b[2Jb\n');
  });

  test('--wait draws progress on a terminal, and erases it at the end', async () => {
    const { gate, open } = newGate(server);
    const waiting = start(server, ['submit', 'gated', JSON.stringify({ gate }), '--wait'], { env: AS_TERMINAL });
    await waiting.printed(/█+░+ +50% 1\/2 at the gate/);
    open();
    const { code, stdout, stderr } = await waiting.closed;
    expect({ code, result: JSON.parse(stdout) }).toEqual({ code: 0, result: { attempt: 1 } });
    expect(stderr.split('\r').at(-1)).toBe('\x1b[K');
  });

  test('--file sends a file, with a bar only on a terminal', async () => {
    const path = join(tempFolder(), 'a=b.csv');
    writeFileSync(path, 'a,b');
    const args = ['submit', 'inspect', '[1]', '--file', `data=${path}`, '--file', `extra=${path}`, '--wait'];
    const [piped, drawn] = await Promise.all([json(...args), start(server, args, { env: AS_TERMINAL }).closed]);
    expect(piped).toEqual({ input: [1], name: 'a=b.csv', type: 'text/csv', text: 'a,b', extra: 3 });
    expect(drawn.stderr).toMatch(/█ 100% sent/);
  });

  test('--batch reads standard input, and list finds it by its tag', async () => {
    const args = ['submit', 'echo', '--batch', '-', '--tag', 'a,b', '--tag', 'c', '--at', '2099-01-01T00:00Z'];
    const id = (await start(server, args, { stdin: '[1, 2]' }).closed).stdout.trim();
    const { stdout } = await cli('list', '--tag', 'a,b', '--since', '2020-01-01');
    expect(stdout).toMatch(RegExp(`^ID .*\n${id} +raincheck.batch +queued +delay .*\n$`));
  });

  test('file links in a result can be fetched as printed', async () => {
    const { stdout } = await cli('submit', 'file', '{"name":"a b.txt","text":"hi"}', '--wait');
    expect(await (await fetch(JSON.parse(stdout).file.url)).text()).toBe('hi');
  });
});

test('an operation is watched, canceled, retried and deleted', async () => {
  const { gate, open } = newGate(server);
  const id = await server.submit('gated', { gate });
  await expect.poll(async () => (await server.operation(id)).progress).toBeDefined();
  expect((await cli('status', id)).stdout).toMatch(/status +running\n.*progress +1\/2 at the gate\n/s);
  expect(await cli('result', id)).toMatchObject({ code: 2, stdout: '', stderr: expect.stringContaining('running') });
  expectRefusal(await cli('delete', id), /cancel/i, [4]);

  expect(await json('cancel', id)).toMatchObject({ id, status: 'canceled' });
  expectRefusal(await cli('result', id), /ended with canceled/, [1]);

  open();
  expect(await json('retry', id)).toMatchObject({ id });
  expect(await json('result', id, '--wait')).toEqual({ attempt: 2 });

  expect(await json('delete', id)).toEqual({ id, deleted: true });
  expectRefusal(await cli('status', id), id);
});

test('list filters and pages', async () => {
  const own = await serve();
  expect(await cliAt(own, 'list')).toEqual({ code: 0, stdout: '', stderr: 'No operations found.\n' });
  const [older, failed, newer] = [await endedId(own, 'echo'), await endedId(own, 'refuse'), await endedId(own, 'echo')];

  expect((await cliAt(own, 'list', '--status', 'failed')).stdout).toMatch(RegExp(`^ID .*\n${failed} .*refused\n$`));
  const first = await cliAt(own, 'list', '--task', 'echo', '--limit', '1');
  expect(first.stdout).toContain(newer);
  const [, cursor] = first.stderr.match(/--cursor (\S+)/);
  const rest = await jsonAt(own, 'list', '--task', 'echo', '--cursor', cursor);
  expect(rest).toMatchObject({ operations: [{ id: older }], next: null });
});

test('a schedule is put, listed and deleted, and a token is printed', async () => {
  const put = await json('schedules', 'put', 'yearly', 'echo', '0 0 1 1 *', '[1]', '--timezone', 'Asia/Tokyo');
  expect(put).toMatchObject({ input: [1], next: expect.stringContaining('12-31T15:00') });
  const [listed, token] = await Promise.all([cli('schedules'), cli('token', '--task', 'echo')]);
  expect([listed.stdout, token.stdout]).toEqual([
    expect.stringMatching(/\nyearly +echo /),
    expect.stringMatching(/^rct_\S+\n$/),
  ]);
  expect(await json('schedules', 'delete', 'yearly')).toEqual({ name: 'yearly', deleted: true });
});

describe('dead', () => {
  test('lists, retries and purges by filter', async () => {
    const own = await serve();
    await endedId(own, 'echo');
    const [late, lost] = [
      await endedId(own, 'refuse', { code: 'late' }),
      await endedId(own, 'refuse', { code: 'lost' }),
    ];
    const listed = async (...flags) => (await jsonAt(own, 'dead', ...flags)).operations.map(({ id }) => id);
    expect(await listed()).toEqual([lost, late]);
    expect(await listed('--task', 'echo')).toEqual([]);
    expect((await cliAt(own, 'dead', '--code', 'late')).stdout).toMatch(
      RegExp(`^ID .*\n${late} .*late: It was refused.\n$`),
    );

    expect((await cliAt(own, 'dead', '--retry', '--code', 'late')).stdout).toBe('Retried 1 dead letter.\n');
    expect(await own.ended(late)).toMatchObject({ status: 'failed', attempt: 2 });
    expect(await jsonAt(own, 'dead', '--purge', '--task', 'echo')).toEqual({ count: 0 });
    expect(await jsonAt(own, 'dead', '--purge', '--all')).toEqual({ count: 2 });
    expect(await listed()).toEqual([]);
  });

  test('inspects one, with what its handler threw', async () => {
    const tasks = join(tempFolder(), 'tasks.mjs');
    writeFileSync(tasks, `import { task } from '${new URL('../dist/index.js', import.meta.url)}';\n${BROKEN_TASK}`);
    const own = await (await deployment({ tasks })).serve();
    const id = await endedId(own, 'broken', { text: 'boom\x07' });
    const { stdout } = await cliAt(own, 'dead', id);
    expect(stdout).toContain('Input\n  {\n    "text": "boom\\u0007"\n  }');
    expect(stdout).toContain('Detail\n  Error: boom\\u0007\n');
    expect(stdout).toMatch(/Attempts\n.*\n {2}1 .*boom.*\n {2}2 .*boom.*\n$/);
    expect(await jsonAt(own, 'dead', id)).toMatchObject({ id, attempts: [{ attempt: 1 }, { attempt: 2 }] });
  });

  test('will not inspect an operation that did not fail', async () => {
    expectRefusal(await cli('dead', await endedId(server, 'echo')), /not a dead letter/);
  });

  test.each([
    [['--purge'], /--all/],
    [['--purge', '--task', '', '--code', 'refused'], /cannot be empty/],
    [['--purge', '--all', '--task', 'echo'], /cannot be used with/],
    [['--purge', '--all', '--limit', '1'], /cannot be used with/],
    [['--purge', '--retry', '--all'], /cannot be used with/],
    [['some-id', '--purge', '--all'], /does not go with an id/],
  ])('%j is refused, and purges nothing', async (args, pattern) => {
    const id = await endedId(server, 'refuse');
    expectRefusal(await cli('dead', ...args), pattern);
    expect(await server.operation(id)).toMatchObject({ status: 'failed', attempt: 1 });
  });
});

describe('reaching the server', () => {
  test('RAINCHECK_PORT names the local one, and RAINCHECK_JSON the format', async () => {
    const id = await endedId(server, 'echo');
    const env = { RAINCHECK_PORT: new URL(server.url).port, RAINCHECK_JSON: 'true' };
    expect(JSON.parse((await raincheck(['status', id], { env })).stdout)).toMatchObject({ id, status: 'succeeded' });
  });

  test('one that has stopped is one clear line', async () => {
    const gone = await serve();
    await gone.stop();
    expectRefusal(
      await cli('submit', 'echo', '--url', gone.url),
      `Cannot reach Raincheck at ${gone.url} (connection refused)`,
      [3],
    );
  });

  test('RAINCHECK_KEY is the bearer key, and not the idempotency key', async () => {
    const key = 'a-key-that-is-long-enough';
    const guarded = await (await deployment({ env: { RAINCHECK_KEYS: `acme:${key}` } })).serve();
    expectRefusal(await cliAt(guarded, 'list'), /key/i);
    const submit = () => start(guarded, ['submit', 'echo'], { env: { RAINCHECK_KEY: key } }).closed;
    const [first, second] = [await submit(), await submit()];
    expect([first.code, second.code]).toEqual([0, 0]);
    expect(first.stdout).not.toBe(second.stdout);
  });
});
