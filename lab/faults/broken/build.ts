/** Runs a copy of the build that has been broken on purpose. */
import { cpSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { ROOT } from '../../../test/rig/raincheck.js';
import { newFolder, scope } from '../../../test/services/program.js';
import { runScenario } from '../run.js';
import { SCENARIOS } from '../scenarios.js';
import type { Defect, Patch } from './defects.js';

/** Some defects show only in a race, which one run can miss. */
const MOST_RUNS = 5;

export function patched(root: string, [file, text, replacement]: Patch): string {
  const source = readFileSync(join(root, 'dist', file), 'utf8');
  if (!source.includes(text)) throw new Error(`dist/${file} no longer has "${text}". Change the defect to match.`);
  return source.replace(text, replacement);
}

/** Resolves to the defect's rules that never caught it. */
export async function rulesThatMiss({ patches, rules, plan }: Defect, signal: AbortSignal): Promise<string[]> {
  const { defer, cleanUp } = scope();
  const copy = newFolder(defer);
  try {
    for (const name of ['dist', 'package.json']) cpSync(join(ROOT, name), join(copy, name), { recursive: true });
    symlinkSync(join(ROOT, 'node_modules'), join(copy, 'node_modules'));
    for (const patch of patches) writeFileSync(join(copy, 'dist', patch[0]), patched(copy, patch));
    const usual = { scenario: SCENARIOS.sqlite, mix: 'full', operations: 2500, faults: 0, patienceSeconds: 6 } as const;
    const place = { cli: join(copy, 'dist/cli/main.js'), history: join(copy, 'history') };
    let missing = rules;
    for (let seed = 1; seed <= MOST_RUNS && missing.length > 0; seed++) {
      const { violations } = await runScenario({ ...usual, ...place, seed, signal, ...plan });
      missing = missing.filter((name) => !violations.some(({ rule }) => rule === name));
    }
    return missing;
  } finally {
    await cleanUp();
  }
}
