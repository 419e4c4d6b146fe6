import { cpSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it, onTestFinished } from 'vitest';
import { runScenario } from '../../lab/faults/run.js';
import { SCENARIOS } from '../../lab/faults/scenarios.js';
import { launch, ROOT, tempFolder } from '../rig/process.js';

const PATIENCE = { timeout: 300_000 };

it('survives a short run, prints its table, and writes its results', PATIENCE, async () => {
  const out = tempFolder();
  const flags = ['--scenarios', 'sqlite', '--operations', '3000', '--faults', '17', '--out', out];
  const command = launch([join(ROOT, 'lab/faults/main.ts'), ...flags], { cli: join(ROOT, 'node_modules/.bin/jiti') });
  // A kill would leave its processes running and its disks mounted.
  onTestFinished(async () => void (await command.stop('SIGTERM')));
  const { code, stdout, stderr } = await command.closed;

  expect(code, stderr).toBe(0);
  expect(stdout).toMatch(/^\| SQLite \| [\d,]+ \| 17 \| [\d,]+ \| 0 \| 0 \| 0 \| 0 \| \d+ \|$/m);
  expect(stdout).toContain(readFileSync(join(out, 'table.md'), 'utf8'));
  const { operations, interrupted, endings, faults } = JSON.parse(readFileSync(join(out, 'sqlite.json'), 'utf8'));
  expect(operations).toBeGreaterThanOrEqual(3000);
  expect(interrupted).toBeGreaterThan(0);
  expect(endings.succeeded).toBeGreaterThan(0.8 * operations);
  expect(Object.keys(faults)).toEqual(expect.arrayContaining(['worker killed', "caller commit's reply lost"]));
});

describe('a product that is broken on purpose', PATIENCE, () => {
  /** Copies the build, with each of these texts replaced in its SQLite store, and returns a function that runs it. */
  function broken(...patches: [file: string, text: string, replacement: string][]) {
    const copy = tempFolder();
    for (const name of ['dist', 'package.json']) cpSync(join(ROOT, name), join(copy, name), { recursive: true });
    symlinkSync(join(ROOT, 'node_modules'), join(copy, 'node_modules'));
    for (const [file, text, replacement] of patches) {
      const path = join(copy, 'dist/store/sqlite', file);
      const source = readFileSync(path, 'utf8');
      expect(source).toContain(text);
      writeFileSync(path, source.replace(text, replacement));
    }
    const place = { cli: join(copy, 'dist/cli/main.js'), history: join(copy, 'history') };
    const signal = AbortSignal.timeout(PATIENCE.timeout - 60_000);
    return (plan = {}) =>
      runScenario({ scenario: SCENARIOS.sqlite, operations: 1000, faults: 0, seed: 1, signal, ...place, ...plan });
  }

  const caught = (invariant: string, kind: string, says: RegExp) =>
    expect.objectContaining({ invariant, kind, says: expect.stringMatching(says) });

  it('is caught without its fence', async () => {
    const run = broken(
      ['leases.js', 'byFence.set(fence,', 'byFence.set(id,'],
      ['leases.js', '(byFence.get(fence)?.id === id ? byFence.get(fence) : undefined)', 'byFence.get(id)'],
    );
    // It shows only if a frozen worker wakes while its successor runs. One that froze holding SQLite's lock has none.
    let finding;
    for (let seed = 1; seed <= 6 && finding?.passed !== false; seed++)
      finding = await run({ seed, faults: 4, only: /worker paused/ });
    expect(finding.violations).toContainEqual(caught('fence', 'duplicated', /has the result of attempt/));
  });

  it('is caught without its deduplication', async () => {
    const finding = await broken(['accept.js', 'if (!byKey)', 'if (false)'])();
    expect(finding.passed).toBe(false);
    expect(finding.violations).toContainEqual(caught('deduplication', 'duplicated', /^became/));
  });

  it('is caught without its order, in streams, senders and serial keys', async () => {
    const run = broken(
      ['read-stream.js', 'AND e.position <= ?', 'AND NOT e.open AND ? IS NOT NULL'],
      ['accept.js', "early || row.waits_for === 'sender'", 'false'],
      ['queue.js', 'row.serial &&', 'false &&'],
    );
    const kinds = [/^went from/, /submitted after it/, /^overlapped|^started after/];
    const violations = [];
    // The first kind shows only if a stream is read while an earlier position is open, which one run can miss.
    for (let seed = 1; seed <= 6 && !kinds.every((kind) => violations.some(({ says }) => kind.test(says))); seed++) {
      const { passed, violations: found } = await run({ seed });
      expect(passed).toBe(false);
      violations.push(...found);
    }
    for (const says of kinds) expect(violations).toContainEqual(caught('order', 'out of order', says));
  });
});
