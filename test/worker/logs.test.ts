import { spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { stripVTControlCharacters } from 'node:util';
import { expect, test } from 'vitest';
import { apiAt } from '../rig/api.js';
import { ROOT, tempFolder, untilTestEnds } from '../rig/process.js';
import { startProgram } from '../services/program.js';
import { logged, logOf, UNRULY, unruly } from './probes.js';

test('off a terminal every line is JSON, and ctx.log drops nothing that it is given', async () => {
  const server = await (await unruly()).serve();
  const id = await server.submit('talks');
  const others =
    'call emit file map maxResultBytes open progress signal sleep step submit task traceparent transaction uploads waitFor'.split(
      ' ',
    );
  expect((await server.result(id)).body).toEqual({ id, attempt: 1, tenant: 'default', others });
  await logged(server, 'clashing', id);
  expect(logOf(server).filter((line) => line.id === id)).toMatchObject([
    { level: 'info', task: 'talks', tenant: 'default', msg: '50% done', rows: 3 },
    { level: 'warn', msg: 'fields first', rows: 4 },
    { level: 'info', msg: 'counted 5 rows' },
    { level: 'error', msg: 'it broke', err: { message: 'the cause' } },
    { level: 'info', tenant: 'default', user: 7, fields: { id: 42, level: 'gold', tenant: 'other' } },
  ]);
});

test('--log-level silent leaves only the ready line', async () => {
  const server = await (await unruly()).serve('--log-level', 'silent');
  await server.run('talks');
  await server.stop();
  expect(logOf(server).map(({ msg }) => msg)).toEqual([`listening on ${server.url}`]);
});

// The terminal comes from util-linux's `script`. Other systems' versions take other arguments.
test.runIf(/util-linux/.test(spawnSync('script', ['--version']).stdout?.toString() ?? ''))(
  'on a terminal the lines are for people, and Ctrl-C stops the server',
  async () => {
    const command = 'exec "$NODE" "$CLI" serve "$TASKS" --port 0 --store memory:';
    const env = { PATH: process.env.PATH, NODE: process.execPath, CLI: `${ROOT}/dist/cli/main.js`, TASKS: UNRULY };
    const terminal = startProgram('script', ['-qefc', command, '/dev/null'], untilTestEnds, { cwd: tempFolder(), env });
    const screen = () => stripVTControlCharacters(terminal.output.stdout);
    await expect.poll(screen).toMatch(/^\d\d:\d\d:\d\d info {2}listening on \S+ /m);
    await apiAt(screen().match(/http:\S+/)[0]).run('talks');
    await expect.poll(screen).toMatch(/info {2}50% done task=talks id=\S+ attempt=1 tenant=default rows=3/);
    await expect.poll(screen).toContain('    | Error: the cause');
    terminal.stdin.write('\x03');
    expect(await once(terminal.child, 'close')).toEqual([0, null]);
    expect(screen()).toContain('Stopped.');
  },
);
