/** Compares a remote worker's drain with a direct one's. Each has its own gateway and store, and they take short turns. */
import { Command } from 'commander';
import { selection, wholeFrom } from '../flags.mjs';
import { inSandbox } from '../sandbox.mjs';
import { geometricMean } from '../statistics.mjs';
import { Deployment } from './deployment.mjs';
import { describeMachine, describeRatios, table } from './report.mjs';
import { inTurns } from './rounds.mjs';
import { STORES } from './servers.mjs';

const plan = new Command('node lab/bench/remote.mjs')
  .addOption(selection('--stores <names>', Object.keys(STORES)))
  .option('--concurrency <n>', "each worker's attempts at once", wholeFrom(1), 64)
  .option('--rounds <n>', 'how many times both sides are started', wholeFrom(1), 3)
  .option('--turns <n>', 'counted turns of each side in a round', wholeFrom(1), 6)
  .option('--warmup-turns <n>', 'turns before those, which are not counted', wholeFrom(0), 3)
  .option('--operations <n>', 'operations in a turn', wholeFrom(200), 3000)
  .parse()
  .opts();

async function open(sandbox, store, work) {
  const deployment = new Deployment(sandbox, ['--store', (await STORES[store].start(sandbox)).url], plan.concurrency);
  await deployment.serve({ working: false }, '--poll-limit', '0');
  await deployment[work]();
  return deployment;
}

/** Resolves to the operations a second of the direct worker, and of the remote one. */
function runRound(store) {
  return inSandbox((first) =>
    inSandbox(async (second) => {
      const sides = [await open(first, store, 'work'), await open(second, store, 'workRemotely')];
      const drain = (deployment) => deployment.drainPaused(plan.operations);
      await inTurns(sides, plan.warmupTurns, drain);
      return (await inTurns(sides, plan.turns, drain)).map((times) => (1000 * plan.operations) / geometricMean(times));
    }),
  );
}

try {
  console.log(`${describeMachine()}\nOperations a second, at a concurrency of ${plan.concurrency}.`);
  const rows = [['', 'direct', 'remote', 'ratio']];
  for (const store of plan.stores) {
    const rounds = [];
    while (rounds.length < plan.rounds) rounds.push(await runRound(store));
    const rates = [0, 1].map((side) => `${Math.round(geometricMean(rounds.map((round) => round[side])))}`);
    rows.push([store, ...rates, describeRatios(rounds.map(([direct, remote]) => remote / direct))]);
  }
  console.log(table(rows));
} catch (error) {
  console.error(`The benchmark stopped: ${error.message}`);
  process.exitCode = 1;
}
