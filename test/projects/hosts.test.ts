/** Raincheck under the ways that people start Node. */
import { execFile } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { apiAt } from '../rig/api.js';
import { launch, ROOT, tempFolder, untilTestEnds } from '../rig/process.js';
import { freePorts } from '../services/program.js';
import { findTool, TOOLS } from '../services/tools.js';

const run = promisify(execFile);
const CLI = join(ROOT, 'dist/cli/main.js');
const SERVE = ['serve', 'tasks.ts', '--port', '0', '--store', 'memory:'];
const TASKS = `
  import { task } from 'raincheck';
  export const flags = task({
    name: 'flags',
    run(_input, ctx) {
      ctx.log('from the log');
      console.error('from the console');
      return { pid: process.pid, flags: process.execArgv };
    },
  });`;

function project() {
  const cwd = tempFolder();
  writeFileSync(join(cwd, 'tasks.ts'), TASKS);
  return cwd;
}

test('under node -e, a handler process gets the settings, and neither the script nor the port', async () => {
  const script = `
    const { createRaincheck } = await import('${pathToFileURL(join(ROOT, 'dist/index.js'))}');
    // Run again as a handler process, it would start another.
    if (process.send) process.exit(1);
    const raincheck = createRaincheck({ tasks: 'tasks.ts', store: 'memory:', logLevel: 'silent' });
    await raincheck.work();
    console.log(JSON.stringify((await raincheck.result((await raincheck.submit('flags')).id)).flags));
    await raincheck.close();`;
  const flags = ['--inspect-port', '9300', '--max-old-space-size=300', '--input-type', 'module', '-e', script];
  const { stdout } = await run(process.execPath, flags, { cwd: project() });
  expect(JSON.parse(stdout)).toEqual(['--max-old-space-size=300']);
});

test('under --inspect, a debugger finds the handler process at the next port', async () => {
  const [port] = await freePorts(1);
  const url = await launch(SERVE, { cwd: project(), nodeFlags: [`--inspect=127.0.0.1:${port}`] }).ready();
  expect((await apiAt(url).run('flags')).body.flags).toEqual([`--inspect=127.0.0.1:${port + 1}`]);
  const { body } = await apiAt(`http://127.0.0.1:${port + 1}`).get('/json/list');
  expect(body).toMatchObject([{ url: expect.stringContaining('worker/child/main.js') }]);
});

test.runIf(findTool('pm2'))("in pm2's cluster mode, the lines reach pm2's files", async () => {
  const cwd = project();
  // With these, it neither reports a first start nor looks for a newer version.
  const env = { ...process.env, PM2_HOME: cwd, PM2_DISCRETE_MODE: 'true', PM2_DISABLE_VERSION_CHECK: 'true' };
  writeFileSync(join(cwd, 'touch'), '');
  const pm2 = (...args: string[]) => run(process.execPath, [join(TOOLS, 'pm2/bin/pm2'), ...args], { cwd, env });
  untilTestEnds(() => pm2('kill'));
  await pm2('start', CLI, '-i', '1', '-o', 'out.log', '-e', 'error.log', '--merge-logs', '--', ...SERVE);
  const log = (name: string) => readFileSync(join(cwd, name), 'utf8');
  await expect.poll(() => log('out.log')).toContain('listening on');
  await apiAt(log('out.log').match(/http:\/\/[\d.:]+/)[0]).run('flags');
  await expect.poll(() => log('out.log')).toContain('"msg":"from the log"');
  await expect.poll(() => log('error.log')).toBe('from the console\n');
});
