/**
 * `npm run faults -- --help` lists the flags. It needs Linux and a C compiler. Filling a disk needs the right to mount
 * a tmpfs. Without it those faults are left out, and the table says so.
 *
 * A seed fixes the callers' stories and the faults, but not their timing. Faults overlap, and callers go on until the last
 * is over, so there can be more than `--operations`. A kill leaves the page cache, so no fault stands for a power cut.
 *
 * The exit code is 1 if a scenario breaks a rule or does not finish, a gateway or worker ends by itself, or a call is
 * answered 500.
 */
import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { Command, Option } from 'commander';
import { wholeFrom } from '../flags.mjs';
import { describeFinding, toMarkdown } from './report.js';
import { type Finding, runScenario } from './run.js';
import { SCENARIOS } from './scenarios.js';
import type { Scenario } from './site/site.js';

const NAMES = Object.keys(SCENARIOS);
const SAFE = NAMES.filter((name) => !SCENARIOS[name].losesWork);

const flags = new Command('npm run faults --')
  .description('Drives Raincheck through faults, and checks what callers and handlers saw against its guarantees.')
  .addOption(new Option('--scenarios <names...>', 'which to run').choices(NAMES).default(SAFE, 'all that should pass'))
  .option(
    '--operations <count>',
    'for each scenario. Default: 1,000,000 on each store alone, and else 100,000',
    wholeFrom(1),
  )
  .option('--faults <count>', 'for each scenario. Default: one for every 500 operations', wholeFrom(0))
  .option('--only <pattern>', 'only the faults whose names match this regular expression')
  .option('--short', 'only short work, none of it at-most-once, so that workers claim ahead')
  .option('--seed <number>', 'chooses the workload and the faults', wholeFrom(0), 1)
  .option('--minutes <count>', 'gives up on a scenario after this long', wholeFrom(1), 480)
  .option('--out <folder>', 'for the results, and the history of a scenario that breaks anything', '.raincheck/faults')
  .option('--keep', 'keeps every history')
  .parse()
  .opts();

const out = resolve(flags.out);
const interrupted = new AbortController();
for (const name of ['SIGINT', 'SIGTERM', 'SIGHUP'])
  process.on(name, () => interrupted.abort(new Error('It was interrupted.')));

async function run(name: string, scenario: Scenario): Promise<Finding> {
  const say = (news: string): void => console.error(`${name}: ${news}`);
  const history = join(out, `${name}.history`);
  const overdue = new AbortController();
  const giveUp = (): void => overdue.abort(new Error(`It ran past --minutes. See ${history}.`));
  const timer = setTimeout(giveUp, flags.minutes * 60_000);
  const signal = AbortSignal.any([interrupted.signal, overdue.signal]);
  const { operations = scenario.isLong ? 1_000_000 : 100_000, faults = Math.ceil(operations / 500), seed } = flags;
  const mix = flags.short ? 'short' : scenario.firstBuild ? 'one-shot' : 'full';
  const only = new RegExp(flags.only ?? '');
  const plan = { scenario, operations, faults, seed, mix, only, history, signal, say } as const;
  const finding = await runScenario(plan).finally(() => clearTimeout(timer));
  say(`${finding.passed ? 'passed' : `FAILED. See ${history}.`}\n  ${describeFinding(finding)}`);
  if (finding.passed && finding.violations.length === 0 && !flags.keep) rmSync(history, { recursive: true });
  return finding;
}

const resultOf = (name: string): string => join(out, `${name}.json`);
const read = (path: string): Finding => JSON.parse(readFileSync(path, 'utf8'));
const tableOf = (names: string[]): string => toMarkdown(names.map(resultOf).filter(existsSync).map(read));

mkdirSync(out, { recursive: true });
for (const name of flags.scenarios) rmSync(resultOf(name), { force: true });
for (const name of flags.scenarios) {
  if (interrupted.signal.aborted) break;
  try {
    const finding = await run(name, SCENARIOS[name] as Scenario);
    writeFileSync(resultOf(name), `${JSON.stringify(finding, null, 2)}\n`);
    if (!finding.passed) process.exitCode = 1;
  } catch (error) {
    console.error(`${name}: did not finish. ${error instanceof Error ? error.message : error}`);
    process.exitCode = 1;
  }
  // The table includes the results that earlier commands left in the folder.
  writeFileSync(join(out, 'table.md'), tableOf(NAMES));
}
console.log(tableOf(flags.scenarios));
