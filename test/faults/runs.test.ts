import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it, onTestFinished } from 'vitest';
import { patched, rulesThatMiss } from '../../lab/faults/broken/build.js';
import { DEFECTS } from '../../lab/faults/broken/defects.js';
import { launch, ROOT, tempFolder } from '../rig/process.js';

const PATIENCE = { timeout: 300_000 };

it('survives a short run, prints its table, and writes its results', PATIENCE, async () => {
  const out = tempFolder();
  // Other faults can cut an upload short, and its folder is swept only after half a minute.
  const only = 'worker (killed|paused)|deploy|caller commit';
  const flags = ['--scenarios', 'sqlite', '--operations', '1000', '--faults', '6', '--only', only, '--out', out];
  const command = launch([join(ROOT, 'lab/faults/main.ts'), ...flags], { cli: join(ROOT, 'node_modules/.bin/jiti') });
  // A kill would leave its processes running and its disks mounted.
  onTestFinished(async () => void (await command.stop('SIGTERM')));
  const { code, stdout, stderr } = await command.closed;

  expect(code, stderr).toBe(0);
  expect(stdout).toMatch(/^\| SQLite \| [\d,]+ \| 6 \| [\d,]+ \| 0 \| 0 \| 0 \| 0 \| \d+ \|$/m);
  expect(stdout).toContain(readFileSync(join(out, 'table.md'), 'utf8'));
  const { operations, endings, faults } = JSON.parse(readFileSync(join(out, 'sqlite.json'), 'utf8'));
  expect(operations).toBeGreaterThanOrEqual(1000);
  expect(endings.succeeded).toBeGreaterThan(0.8 * operations);
  expect(Object.keys(faults)).toEqual(expect.arrayContaining(['worker killed', "caller commit's reply lost"]));
});

it('has defects that all fit the build', () => {
  for (const patch of Object.values(DEFECTS).flatMap(({ patches }) => patches))
    expect(patched(ROOT, patch)).toContain(patch[2]);
});

// `npm run defects` tries every defect alone. These do not hide each other, so one build can have them all.
it('catches a build with several defects', PATIENCE, async () => {
  const defects = [
    'keys are ignored',
    'sleeps take no time',
    'a signal that lost is acknowledged',
    "a map's results are reversed",
    "a step's transaction runs twice",
    "an upload's first byte is skipped",
  ].map((name) => DEFECTS[name]);
  const [patches, rules] = [defects.flatMap((each) => each.patches), defects.flatMap((each) => each.rules)];
  const signal = AbortSignal.timeout(PATIENCE.timeout - 60_000);
  expect(await rulesThatMiss({ patches, rules, plan: { operations: 800 } }, signal)).toEqual([]);
});
