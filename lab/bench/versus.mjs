/**
 * Compares this checkout's round trips and drain with another's. A whole trial drifts by more than the few percent that
 * a change may cost, so both run at once and take short turns. Each round starts new processes on empty stores.
 */
import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { Command } from 'commander';
import { selection, wholeFrom } from '../flags.mjs';
import { drive } from '../load.mjs';
import { inSandbox } from '../sandbox.mjs';
import { geometricMean } from '../statistics.mjs';
import { Deployment } from './deployment.mjs';
import { describeMachine, describeRatios, table } from './report.mjs';
import { inTurns } from './rounds.mjs';
import { STORES } from './servers.mjs';
import { isResultOf, submitRequest, WAIT } from './workload.mjs';

const HERE = fileURLToPath(new URL('../..', import.meta.url));
const [CLI, TASKS] = ['dist/cli/main.js', 'lab/bench/tasks.mjs'];
const CONNECTIONS = 64;

const command = new Command('node lab/bench/versus.mjs')
  .argument('<checkout>', 'the folder of the other checkout, which must be built')
  .addOption(selection('--stores <names>', Object.keys(STORES)))
  .option('--rounds <n>', 'how many times both sides are started', wholeFrom(1), 8)
  .option('--turns <n>', 'counted turns of each side, for each measure in a round', wholeFrom(1), 10)
  .option('--warmup-turns <n>', 'turns before those, which are not counted', wholeFrom(0), 4)
  .option('--operations <n>', 'operations in a turn', wholeFrom(200), 3000)
  .parse();
const plan = command.opts();
const [other] = command.args;
for (const file of [CLI, TASKS].map((path) => resolve(other, path)))
  if (!existsSync(file)) command.error(`${file} does not exist. Give the folder of a checkout, and build it first.`);

async function open(sandbox, store, checkout) {
  const { url } = await STORES[store].start(sandbox);
  const files = { cli: resolve(checkout, CLI), tasks: pathToFileURL(resolve(checkout, TASKS)) };
  const deployment = new Deployment(sandbox, ['--store', url], CONNECTIONS, files);
  const port = await deployment.serve({ working: true }, '--poll-limit', '0');
  return { deployment, port };
}

async function roundTrips({ port }) {
  const request = (n) => submitRequest(n, WAIT);
  const began = performance.now();
  await drive({ port, connections: CONNECTIONS, count: plan.operations, request, accept: isResultOf });
  return performance.now() - began;
}

/** Each takes one side's turn, and resolves to its milliseconds. */
const MEASURES = { 'round trips': roundTrips, drain: ({ deployment }) => deployment.drainPaused(plan.operations) };

/** Resolves to this checkout's ratio to the other, for each measure. The side that starts first alternates. */
function runRound(store, round) {
  const checkouts = round % 2 ? [other, HERE] : [HERE, other];
  return inSandbox((first) =>
    inSandbox(async (second) => {
      const sides = [await open(first, store, checkouts[0]), await open(second, store, checkouts[1])];
      const ratios = [];
      for (const measure of Object.values(MEASURES)) {
        await inTurns(sides, plan.warmupTurns, measure);
        const times = (await inTurns(sides, plan.turns, measure)).map(geometricMean);
        const [ours, theirs] = round % 2 ? times.toReversed() : times;
        ratios.push(theirs / ours);
      }
      console.error(`  ${store}, round ${round + 1}: ${ratios.map((ratio) => ratio.toFixed(3)).join('  ')}`);
      return ratios;
    }),
  );
}

try {
  console.log(`${describeMachine()}\nThis checkout's rate as a ratio to the other's, with a 95% confidence interval.`);
  const names = Object.keys(MEASURES);
  const rows = [['', ...names]];
  for (const store of plan.stores) {
    const rounds = [];
    while (rounds.length < plan.rounds) rounds.push(await runRound(store, rounds.length));
    rows.push([store, ...names.map((_, at) => describeRatios(rounds.map((ratios) => ratios[at])))]);
  }
  console.log(table(rows));
} catch (error) {
  console.error(`The benchmark stopped: ${error.message}`);
  process.exitCode = 1;
}
