import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { apiAt } from '../rig/api.js';
import { ROOT, tempFolder } from '../rig/process.js';
import { logOf, times, UNRULY, unruly } from './probes.js';

const SERVE = [join(ROOT, 'dist/cli/main.js'), 'serve', UNRULY, '--port', '0', '--store', 'memory:'];
/** 18 MB, a third of it to standard error. */
const FLOOD = { lines: 1800, width: 10_000 };

/** These tests leave the process's pipes unread, so they cannot use the rig, which always reads them. */
function start(args: string[], redirect = '') {
  const child = spawn('sh', ['-c', `exec "$@" ${redirect}`, 'sh', process.execPath, ...args], { cwd: tempFolder() });
  onTestFinished(() => void child.kill('SIGKILL'));
  const output = { stdout: '', stderr: '' };
  const read = (name) =>
    child[name]
      .setEncoding('utf8')
      .on('data', (text) => {
        output[name] += text;
      })
      .resume();
  return { child, output, read };
}

async function serveUnread(redirect?: string) {
  const server = start(SERVE, redirect);
  const [first] = await once(server.child.stdout, 'data');
  server.child.stdout.pause();
  return { ...server, api: apiAt(String(first).match(/http:[\w/.:]+/)[0]) };
}

const accountedFor = (text: string) =>
  logOf({ output: { stdout: text } }).reduce(
    (sum, { msg, dropped = 0 }) => sum + dropped + Number(msg === 'chatter'),
    0,
  );

test.each(['', '2>&1'])(
  'while nobody reads (%s), work goes on, and each line is whole or counted',
  async (redirect) => {
    const { api, output, read } = await serveUnread(redirect);
    for (const { body } of await times(2, () => api.run('chatters', FLOOD))) expect(body).toBe('said');
    read('stdout');
    read('stderr');
    await expect
      .poll(() => accountedFor(output.stdout) + accountedFor(output.stderr))
      .toBeGreaterThanOrEqual(2 * FLOOD.lines);
    // The worker may have added a line of its own, that the task blocks.
    expect(accountedFor(output.stdout) + accountedFor(output.stderr)).toBeLessThanOrEqual(2 * FLOOD.lines + 1);
    expect(output.stdout).toMatch(/Dropped \d+ lines, because standard output was not being read/);
    expect(output.stdout.length).toBeLessThan(6 * 2 ** 20);
  },
);

test.each(['unread', 'closed'])('with its output %s, it works, stops, and says what was lost', async (how) => {
  const { api, child, output, read } = await serveUnread();
  if (how === 'closed') child.stdout.destroy();
  read('stderr');
  expect((await api.run('chatters', { lines: 300, width: 10_000 })).body).toBe('said');
  child.kill('SIGTERM');
  expect(await once(child, 'exit')).toEqual([0, null]);
  await expect.poll(() => output.stderr).toMatch(/Dropped \d+ lines, because standard output/);
});

test('a program whose handlers write to unread output on its own loop works, and ends by itself', async () => {
  const app = join(tempFolder(), 'app.mjs');
  writeFileSync(
    app,
    `import { createRaincheck, task } from ${JSON.stringify(join(ROOT, 'dist/index.js'))};
     const run = (_, { log }) => { for (const say of [log, console.log, console.error]) for (let n = 0; n < 600; n++) say('x'.repeat(1e4)); return 7; };
     const raincheck = createRaincheck({ tasks: [task({ name: 'talk', run })], store: 'memory:' });
     await raincheck.work();
     process.exitCode = await raincheck.result((await raincheck.submit('talk')).id);
     await raincheck.close();`,
  );
  expect(await once(start([app]).child, 'exit')).toEqual([7, null]);
});

test("a handler's last words before it is killed are all kept", async () => {
  const server = await (await unruly()).serve();
  await server.run('chatters', { lines: 30, width: 50_000, crash: true });
  // It runs twice: in the shared process, and then alone.
  await expect.poll(() => accountedFor(server.output.stdout) + accountedFor(server.output.stderr)).toBe(60);
});
