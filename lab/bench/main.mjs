// Measures Raincheck beside its peers. `npm run bench -- --help` lists the flags.
import { writeFileSync } from 'node:fs';
import { drawChart } from './chart.mjs';
import { installPeers } from './peers.mjs';
import { readPlan } from './plan.mjs';
import { describeRun, describeStandings, describeTrial } from './report.mjs';
import { inTurns } from './rounds.mjs';
import { inSandbox } from './sandbox.mjs';

async function runRounds(measure, contenders, plan) {
  const rates = await inTurns(contenders, plan.rounds, async (contender, round) => {
    const rate = await inSandbox(async (sandbox) => measure.run(await contender.open(sandbox, plan), plan, sandbox));
    console.error(describeTrial(measure, round, contender, rate));
    return rate;
  });
  return new Map(contenders.map(({ name }, at) => [name, rates[at]]));
}

async function main() {
  const plan = readPlan(process.argv);
  if (plan.contenders.some(({ peer }) => peer)) installPeers();
  console.log(describeRun(plan));
  const standings = [];
  for (const { measure, contenders } of plan.contests) {
    const rates = await runRounds(measure, contenders, plan);
    console.log(describeStandings(measure, rates, plan));
    standings.push({ measure, rates });
  }
  if (plan.chart) writeFileSync(plan.chart, drawChart(standings));
}

try {
  await main();
} catch (error) {
  console.error(`The benchmark stopped: ${error.message}`);
  process.exitCode = 1;
}
