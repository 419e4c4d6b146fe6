import { summarize } from '../../statistics.mjs';
import { ratio } from '../report.mjs';
import { inTurns } from '../rounds.mjs';

export const figure = (value) => (value < 100 ? value.toPrecision(3) : Math.round(value).toLocaleString('en-US'));

/**
 * Runs `trial(side)` for each side in each round, and returns a table of medians. A trial returns named figures. The
 * first side is the baseline: the other sides also show their ratio to it, computed within each round.
 */
export async function compare(sides, { rounds }, trial) {
  const trials = await inTurns(sides, rounds, async (side, round) => {
    const figures = await trial(side);
    console.error(`  round ${round + 1}, ${side.name}: ${Object.values(figures).map(figure).join('  ')}`);
    return figures;
  });
  const [baseline] = trials;
  const names = Object.keys(baseline[0]);
  const cell = (own, name) => {
    const [values, theirs] = [own, baseline].map((side) => side.map((figures) => figures[name]));
    const shown = figure(summarize(values).median);
    return own === baseline || theirs.includes(0) ? shown : `${shown} ${ratio(values, theirs)}`;
  };
  return [['', ...names], ...trials.map((own, at) => [sides[at].name, ...names.map((name) => cell(own, name))])];
}
