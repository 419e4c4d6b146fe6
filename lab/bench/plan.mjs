import { CONTENDERS } from './contenders/index.mjs';
import { commandWithTrials, count, selection } from './flags.mjs';
import { MEASURES } from './measures/index.mjs';

const nameOf = ({ name }) => name;

/** Turns the command line into settings and contests: each a measure, with the contenders that take part in it. */
export function readPlan(argv) {
  const command = commandWithTrials('npm run bench --', { rounds: 5, seconds: 5, warmup: 10 })
    .addOption(selection('--measures <names>', MEASURES.map(nameOf)))
    .addOption(selection('--contenders <names>', CONTENDERS.map(nameOf)))
    .option('--backlog <n>', 'operations to drain', count, 30_000)
    .option('--chart <file>', 'where to draw the figures, as SVG')
    .parse(argv);
  const { measures, contenders, ...settings } = command.opts();
  const chosen = CONTENDERS.filter(({ name }) => contenders.includes(name));
  const contests = MEASURES.filter(({ name }) => measures.includes(name))
    .map((measure) => ({ measure, contenders: chosen.filter((one) => one.measures.includes(measure.name)) }))
    .filter((contest) => contest.contenders.length > 0);
  if (contests.length === 0) command.error('None of those contenders takes part in those measures.');
  return { ...settings, contests, contenders: [...new Set(contests.flatMap((contest) => contest.contenders))] };
}
