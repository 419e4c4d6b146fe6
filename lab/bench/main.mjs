// Compares Raincheck with other queues, its peers. `npm run bench -- --help` lists the flags.
import { writeFileSync } from 'node:fs';
import { commandWithTrials, selection, wholeFrom } from '../flags.mjs';
import { inSandbox } from '../sandbox.mjs';
import { drawChart } from './chart.mjs';
import { CONTENDERS } from './contenders.mjs';
import { MEASURES } from './measures.mjs';
import { installPeers } from './peers/packages.mjs';
import { describeRun, describeStandings, describeTrial } from './report.mjs';
import { inTurns } from './rounds.mjs';

const nameOf = ({ name }) => name;
const command = commandWithTrials('npm run bench --', { rounds: 5, seconds: 5, warmup: 10 })
  .addOption(selection('--measures <names>', MEASURES.map(nameOf)))
  .addOption(selection('--contenders <names>', CONTENDERS.map(nameOf)))
  .option('--backlog <n>', 'operations to drain', wholeFrom(1), 30_000)
  .option('--flows <n>', 'tasks to run in the steps measure', wholeFrom(1), 5000)
  .option('--pool <n>', "Absurd's and DBOS's connections to Postgres", wholeFrom(2), 64)
  .option('--chart <file>', 'where to draw the figures, as SVG')
  .parse();
const flags = command.opts();
const chosen = CONTENDERS.filter(({ name }) => flags.contenders.includes(name));
const contests = MEASURES.filter(({ name }) => flags.measures.includes(name))
  .map((measure) => ({ measure, contenders: chosen.filter((one) => one.measures.includes(measure.name)) }))
  .filter(({ contenders }) => contenders.length > 0);
if (contests.length === 0) command.error('None of those contenders takes part in those measures.');
const plan = { ...flags, contenders: [...new Set(contests.flatMap(({ contenders }) => contenders))] };

async function runRounds(measure, contenders) {
  const rates = await inTurns(contenders, plan.rounds, async (contender, round) => {
    const rate = await inSandbox(async (sandbox) =>
      measure.run(await contender.open(sandbox, plan, measure), plan, sandbox),
    );
    console.error(describeTrial(measure, round, contender, rate));
    return rate;
  });
  return new Map(contenders.map(({ name }, at) => [name, rates[at]]));
}

try {
  if (plan.contenders.some(({ peer }) => peer)) installPeers();
  console.log(describeRun(plan));
  const standings = [];
  for (const { measure, contenders } of contests) {
    const rates = await runRounds(measure, contenders);
    console.log(describeStandings(measure, rates, plan));
    standings.push({ measure, rates });
  }
  if (plan.chart) writeFileSync(plan.chart, drawChart(standings));
} catch (error) {
  console.error(`The benchmark stopped: ${error.message}`);
  process.exitCode = 1;
}
