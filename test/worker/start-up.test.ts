import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { raincheck, tempFolder } from '../rig/process.js';

const withOptions = (options: string) =>
  `import { task } from 'raincheck';\nexport const hello = task({ name: 'hello', run() {}, ${options} });\n`;

/** Checks that the start fails with a single message, and returns that message. */
async function refusal(args: string, { text = withOptions(''), name = 'tasks.ts', env = {} } = {}) {
  const cwd = tempFolder();
  writeFileSync(join(cwd, name), text);
  const { code, stdout, stderr } = await raincheck(args.split(' '), { cwd, env: { RAINCHECK_PORT: '0', ...env } });
  expect({ code, stdout }).toEqual({ code: 1, stdout: '' });
  expect(stderr).toMatch(/^.+\n(\(Did you mean .+\)\n)?$/);
  return stderr;
}

test('a taken port', async () => {
  const squatter = createServer().listen(0, '127.0.0.1');
  onTestFinished(() => void squatter.close());
  await once(squatter, 'listening');
  const { port } = squatter.address();
  expect(await refusal(`serve tasks.ts --port ${port}`)).toMatch(`Port ${port} on 127.0.0.1 is already in use`);
});

// No folder can be made under a file, even by root, whom permissions would not stop.
test.each([
  ['serve tasks.ts --files tasks.ts/files', /tasks\.ts\/files.*--files/],
  ['work tasks.ts --store sqlite:tasks.ts/store.db', /tasks\.ts.*--store/],
  ['work nowhere.ts', /no tasks file at .*nowhere\.ts/],
  ['serve tasks.ts --concurency 2', /Did you mean --concurrency/],
  ['serve tasks.ts --lease 10', /--lease must be a duration with a unit/],
  ['work tasks.ts --only helo', /Did you mean "hello"/],
  ['work tasks.ts --store memory:', /Use "serve"/],
  ['work tasks.ts --store mysql://me:secret@localhost', /no store for "mysql:…"/],
])('%s', async (args, message) => {
  expect(await refusal(args)).toMatch(message);
});

test('a bad variable is named as a variable', async () => {
  expect(await refusal('work tasks.ts', { env: { RAINCHECK_WORKERS: 'many' } })).toMatch(/^RAINCHECK_WORKERS must be/);
});

test.each([
  ['throws', 'tasks.ts', '\n\nthrow new Error("no\\ndatabase");', /tasks\.ts, line 3: no database/],
  ['throws what is no error', 'tasks.mjs', 'throw Object.create(null);', /Cannot load .*tasks\.mjs/],
  ['has a syntax error', 'tasks.ts', '\nexport const = ;', /tasks\.ts.*Unexpected token/],
  ['has a syntax error, in JavaScript', 'tasks.mjs', '\nexport const = ;', /tasks\.mjs.*Unexpected token/],
  ['imports what is not there', 'tasks.ts', 'import "./missing.js";', /Cannot find module '\.\/missing\.js'/],
  ['exports no tasks', 'tasks.ts', 'export const one = 1;', /exports no tasks/],
  ['mistypes an option', 'tasks.ts', withOptions('retires: 1'), /line 2: Task "hello".*Did you mean "retries"/],
  ['waits for nothing that can come', 'tasks.mjs', 'await new Promise(() => {});', /tasks\.mjs.*never/],
  [
    'fails only in a handler process',
    'tasks.ts',
    `${withOptions('')}if (process.send) throw 'shy';`,
    /could not start.*shy/,
  ],
])('a tasks file that %s', async (_, name, text, message) => {
  expect(await refusal(`work ${name}`, { name, text })).toMatch(message);
});
