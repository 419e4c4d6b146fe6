/** Tests the checker: it runs a copy of the build with each defect in turn. The exit code is 1 if a rule misses its defect. */
import { Command } from 'commander';
import { rulesThatMiss } from './build.js';
import { DEFECTS } from './defects.js';

const [only = ''] = new Command('npm run defects --')
  .description('Breaks copies of the build on purpose, and requires that the checker catches each defect.')
  .argument('[pattern]', 'only the defects whose names match this regular expression')
  .parse().args;

const interrupted = new AbortController();
for (const name of ['SIGINT', 'SIGTERM', 'SIGHUP'])
  process.on(name, () => interrupted.abort(new Error('It was interrupted.')));

for (const [name, defect] of Object.entries(DEFECTS)) {
  if (interrupted.signal.aborted || !new RegExp(only).test(name)) continue;
  const signal = AbortSignal.any([interrupted.signal, AbortSignal.timeout(20 * 60_000)]);
  const missing = await rulesThatMiss(defect, signal).catch((error: Error) => [
    `a run that ended with: ${error.message}`,
  ]);
  console.log(
    `${name}: ${missing.length > 0 ? `MISSED by ${missing.join(', ')}` : `caught by ${defect.rules.join(', ')}`}`,
  );
  if (missing.length > 0) process.exitCode = 1;
}
