import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { apiAt } from '../rig/api.js';
import { launch, raincheck, tempFolder } from '../rig/process.js';
import { freePorts } from '../services/program.js';

test('init writes a tasks file that serves, and overwrites nothing', async () => {
  const cwd = tempFolder();
  expect((await raincheck(['init'], { cwd })).stdout).toContain('serve tasks.ts');
  expect(await raincheck(['init'], { cwd })).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('already exists'),
  });
  // As Kubernetes sets it beside a service named raincheck-grpc.
  const env = { RAINCHECK_GRPC_PORT: 'tcp://127.0.0.1:1' };
  const url = await launch(['serve', 'tasks.ts', '--port', '0'], { cwd, env }).ready();
  expect((await raincheck(['submit', 'greet', '{"name":"Ada"}', '--wait', '--url', url])).stdout).toContain('card.txt');
});

test('--watch takes up a change to an imported file, and outlives a mistake in it', async () => {
  const cwd = tempFolder();
  const [port] = await freePorts(1);
  const save = (code) => writeFileSync(join(cwd, 'lib/word.mjs'), code);
  mkdirSync(join(cwd, 'lib'));
  save("export const word = 'one';");
  const imports = "import { task } from 'raincheck'; import { word } from './lib/word.mjs';";
  writeFileSync(join(cwd, 'tasks.ts'), `${imports} export const say = task({ name: 'say', run: () => word });`);
  const server = launch(['serve', 'tasks.ts', '--watch', '--port', `${port}`], { cwd });
  const api = apiAt(`http://127.0.0.1:${port}`);
  await server.ready();
  const first = await api.submit('say');
  expect((await api.result(first)).body).toBe('one');

  save('export const word = ;');
  await server.printed(/Save a change.*Cannot load/s);
  save("export const word = 'two';");
  await server.printed(/listening on.*listening on/s);
  expect([(await api.run('say')).body, (await api.result(first)).body]).toEqual(['two', 'one']);
  expect((await server.stop()).code).toBe(0);
});
