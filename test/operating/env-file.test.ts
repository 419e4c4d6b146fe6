import { mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { apiAt } from '../rig/api.js';
import { launch, ROOT, raincheck, tempFolder } from '../rig/process.js';
import { freePorts } from '../services/program.js';

const TASKS = `
  import { command, task } from 'raincheck';
  const shown = 'JSON.stringify([process.env.GREETING, process.env.SHADOWED, process.env.RAINCHECK_KEYS])';
  export const own = task({ name: 'own', run: () => JSON.parse(eval(shown)) });
  export const foreign = task({ name: 'foreign', run: command(process.execPath, ['-p', shown]) });`;
const SERVE = ['serve', 'tasks.ts', '--port', '0'];

function project(files: Record<string, string | Buffer>) {
  const cwd = tempFolder();
  for (const [name, content] of Object.entries({ 'tasks.ts': TASKS, ...files }))
    writeFileSync(join(cwd, name), content);
  return cwd;
}

test('.env guards the server and lets the client in, beneath real variables', async () => {
  const [port] = await freePorts(1);
  const lines = ['\uFEFFRAINCHECK_KEYS="acme:a#b"', `RAINCHECK_PORT=${port}`, "RAINCHECK_KEY='a#b'"];
  const cwd = project({ '.env': [...lines, 'GREETING=hello', 'SHADOWED=file'].join('\r\n') });
  await launch(['serve', 'tasks.ts'], { cwd, env: { SHADOWED: 'real' } }).ready();
  expect((await apiAt(`http://127.0.0.1:${port}`).get('/v1/operations')).status).toBe(401);
  const seenBy = async (task) => JSON.parse((await raincheck(['submit', task, '--wait'], { cwd })).stdout);
  expect(await seenBy('own')).toEqual(['hello', 'real', 'acme:a#b']);
  expect(await seenBy('foreign')).toEqual(['hello', 'real', null]);
});

test('--env-file takes the place of .env, and the later of two wins', async () => {
  const cwd = project({
    '.env': 'RAINCHECK_STORE=nonsense',
    a: 'RAINCHECK_NAMESPACE=first',
    b: 'RAINCHECK_NAMESPACE=second',
  });
  expect((await raincheck(['migrate', '--env-file', 'a', '--env-file=b'], { cwd })).stdout).toContain('"second"');
  expect((await raincheck(['migrate'], { cwd, env: { RAINCHECK_ENV_FILE: 'a' } })).stdout).toContain('"first"');
});

test('a folder named .env is passed over, and a broken link is not', async () => {
  const [withFolder, withLink] = [project({}), project({})];
  mkdirSync(join(withFolder, '.env'));
  symlinkSync('not-mounted', join(withLink, '.env'));
  await launch(SERVE, { cwd: withFolder }).ready();
  expect((await raincheck(SERVE, { cwd: withLink })).stderr).toContain('Cannot read .env');
});

test.each([
  ['an empty key in the file', { '.env': 'RAINCHECK_ADMIN_KEY=' }, [], {}, 'set but empty'],
  ['an empty variable over the file', { '.env': 'RAINCHECK_KEYS=a:b' }, [], { RAINCHECK_KEYS: '' }, 'set but empty'],
  ['keys in a file that is not read', { '.env': 'RAINCHECK_KEYS=a:b', b: '' }, ['--env-file=b'], {}, 'not loaded'],
])('%s stops a server that would be open', async (_, files, flags, env, message) => {
  const ended = await raincheck([...SERVE, ...flags], { cwd: project(files), env });
  expect(ended).toMatchObject({ code: 1, stderr: expect.stringContaining(message) });
});

test('the library does not listen beside keys that it has not loaded, unless it is told to', async () => {
  const program = `
    import { createRaincheck, task } from '${join(ROOT, 'dist/index.js')}';
    const raincheck = createRaincheck({ tasks: [task({ name: 't', run() {} })], store: 'memory:' });
    await raincheck.listen({ port: 0 }).catch((error) => console.log(error.message));
    console.log(await raincheck.listen({ port: 0, noAuth: true }));
    await raincheck.close();`;
  const cwd = project({ 'app.mjs': program, '.env': Buffer.from('\uFEFFRAINCHECK_KEYS=acme:a', 'utf16le') });
  expect((await raincheck([], { cli: 'app.mjs', cwd })).stdout).toMatch(/has not loaded.*\nhttp:/);
});

test('--watch takes up a changed key', async () => {
  const [port] = await freePorts(1);
  const cwd = project({ '.env': 'RAINCHECK_ADMIN_KEY=old\nRAINCHECK_WATCH=true' });
  const server = launch(['serve', 'tasks.ts', '--port', `${port}`], { cwd });
  await server.ready();
  writeFileSync(join(cwd, '.env'), 'RAINCHECK_ADMIN_KEY=new\nRAINCHECK_WATCH=true');
  await server.printed(/listening on.*listening on/s);
  const statusFor = async (key) => (await apiAt(`http://127.0.0.1:${port}`).as(key).get('/v1/operations')).status;
  expect([await statusFor('old'), await statusFor('new')]).toEqual([401, 200]);
  await server.stop();
});
