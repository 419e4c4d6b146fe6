import { exec } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, it } from 'vitest';
import { launch, ROOT, tempFolder, untilTestEnds } from '../rig/process.js';

it('npm start reports on the sample, and its links and curl commands work', async () => {
  const folder = tempFolder();
  const flags = ['--port', '0', '--store', `sqlite:${join(folder, 'store.db')}`, '--files', join(folder, 'files')];
  const start = launch(flags, { cli: 'scripts/start.mjs', cwd: ROOT });
  // The script passes SIGTERM on to its server. The rig's SIGKILL would leave that server running.
  untilTestEnds(() => start.stop());
  const closed = once(start.child, 'close');
  await expect.poll(() => start.output.stdout).toContain('Ctrl-C');
  const printed = start.output.stdout;

  expect(printed).toMatch(/requests +990\n +visitors +297\n +bytes +11,254,986\n/);
  const download = async (label: string) => (await fetch(printed.match(`${label} +(\\S+)`)[1])).text();
  expect(await download('workbook')).toMatch(/^PK/);
  expect(await download('PDF')).toMatch(/^%PDF-/);

  const answers = [];
  for (const [command] of printed.matchAll(/curl .*/g)) answers.push((await promisify(exec)(command)).stdout);
  expect(answers).toEqual([
    expect.stringContaining('202 Accepted'),
    expect.stringContaining('"status":"succeeded"'),
    expect.stringContaining('"requests":990'),
    expect.stringMatching(/200 OK.*"requests":990/s),
    '{"account":"ada","balance":5000}',
    '{"account":"ada","balance":3800}',
    expect.stringContaining('"task":"message"'),
    expect.stringContaining('"text":"Hello, **** it"'),
    expect.stringContaining('"task":"order"'),
  ]);

  start.signal('SIGTERM');
  expect(await closed).toEqual([0, null]);
});
