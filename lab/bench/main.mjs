/**
 * Compares Raincheck with other queues, its peers. `npm run bench -- --help` lists the flags. Three rounds of everything
 * take about 25 minutes.
 *
 * Contenders take turns within each round, and each trial starts new processes on an empty store. A trial fails unless
 * the work was done: every round trip's answer is compared, a sample of submits is read back, and after a drain
 * Raincheck's results are read and a peer's jobs are counted.
 *
 * Raincheck has its defaults, but for `--concurrency`. `package.json` pins the peers' versions, and `peers/index.mjs`
 * has their settings, which each run prints. Fastify is in front of every peer, and BullMQ keeps its finished jobs.
 * graphile-worker and pg-boss need Node 22. The figures in docs/performance.md are from Linux with ext4, with
 * better-sqlite3 13.2 and one node each of RabbitMQ 3.10.8, Kafka 4.1.0 and ActiveMQ 5.17.2.
 *
 * Profiles, by `node --cpu-prof` and `pg_stat_statements`, show what limits each measure:
 *
 * - Round trips and submits: CPU, which the load shares, and not the syncs. With no sync at all, round trips rise by
 *   about a tenth. Running a handler before its operation is stored gains more, but breaks pauses and attempts' records.
 * - Drain: the store's one writer, since a worker claims ahead.
 * - Drain on Postgres: storing a result rewrites the operation's row and its indexes. A table of outcomes gains about a
 *   fifth, which is still behind the peers, and every read and list would need a join.
 * - `ctx.transaction` on Postgres: each has its own connection and commit. Sharing one is three times as fast, but then a
 *   slow or failed function holds up the others. Sending the result in the commit's SQL gains under a tenth, and would
 *   put results in the server's log.
 */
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
