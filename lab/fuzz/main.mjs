/**
 * Gives each parser generated and damaged input for a bounded time. Each file in `parsers/` says what it compares the
 * parser with. A seed fixes the order of the cases, and the time fixes how many are tried.
 *
 * A parser's file exports a function from a sandbox to its properties. A property is `[arbitrary, check]`. The check
 * throws for a fault, and otherwise says whether the input was read, so the table shows if a generator only gets refusals.
 */
import { Argument, Option, program } from 'commander';
import fc from 'fast-check';
import { STORES } from '../bench/servers.mjs';
import { numberWhere, wholeFrom } from '../flags.mjs';
import { inSandbox } from '../sandbox.mjs';
import { durations } from './parsers/durations.mjs';
import { jsonLines } from './parsers/json-lines.mjs';
import { numbers } from './parsers/numbers.mjs';
import { tokens } from './parsers/tokens.mjs';
import { urls } from './parsers/urls.mjs';
import { work } from './parsers/work.mjs';
import { xmlRpc } from './parsers/xml-rpc.mjs';

const PARSERS = { numbers, 'json-lines': jsonLines, 'xml-rpc': xmlRpc, durations, urls, tokens, work };
const SHRINK_MS = 5000;
const SHOWN = 1500;

const seconds = numberWhere((n) => n > 0 && n <= 3600, 'Give seconds, above 0 and to 3600.');

program
  .name('npm run fuzz --')
  .description("Fuzzes Raincheck's own parsers, and fails if one misreads an input or refuses it badly.")
  .addArgument(new Argument('[parsers...]', 'all by default').choices(Object.keys(PARSERS)))
  .option('--seconds <s>', 'the time for each parser', seconds, 60)
  .option('--seed <n>', 'chooses the cases', wholeFrom(0), 1)
  .addOption(
    new Option('--store <name>', 'for the parsers that need a server').choices(Object.keys(STORES)).default('sqlite'),
  )
  .parse();
const options = program.opts();

async function tryFor(ms, arbitrary, check) {
  const until = performance.now() + ms;
  const tally = { cases: 0, read: 0 };
  let failedAt;
  const property = fc.asyncProperty(arbitrary, async (input) => {
    // While it shrinks a failure, a pass ends the search.
    if (failedAt && performance.now() > failedAt + SHRINK_MS) return;
    try {
      const wasRead = await check(input);
      if (!failedAt) Object.assign(tally, { cases: tally.cases + 1, read: tally.read + Number(wasRead) });
    } catch (error) {
      failedAt ??= performance.now();
      throw error;
    }
  });
  for (let round = 0; performance.now() < until; round++) {
    // Each round begins with fast-check's smallest and most extreme values.
    const run = await fc.check(property, { seed: options.seed * 1_000_003 + round, numRuns: 20 });
    if (run.failed)
      return { ...tally, failure: [fc.stringify(run.counterexample[0]), run.errorInstance?.stack].map(cut).join('\n') };
  }
  return tally;
}

const cut = (text = '') => (text.length > SHOWN ? `${text.slice(0, SHOWN)}…` : text);
const count = (n) => n.toLocaleString('en-US').padStart(11);

function report(title, { cases = 0, read = 0, failure }) {
  console.log(`${failure ? 'BROKEN' : 'ok    '}${count(cases)}${count(read)}  ${title}`);
  if (!failure) return;
  console.log(failure.replace(/^/gm, '        '));
  process.exitCode = 1;
}

console.log(`Seed ${options.seed}, ${options.seconds} s for each parser\n      ${count('cases')}${count('read')}`);
for (const name of program.args.length > 0 ? program.args : Object.keys(PARSERS)) {
  await inSandbox(async (sandbox) => {
    const properties = Object.entries(await PARSERS[name](sandbox, options));
    for (const [title, [arbitrary, check]] of properties)
      report(`${name}: ${title}`, await tryFor((options.seconds * 1000) / properties.length, arbitrary, check));
  }).catch((error) => report(name, { failure: error.stack }));
}
process.exit();
