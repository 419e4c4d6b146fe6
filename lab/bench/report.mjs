import { statfsSync } from 'node:fs';
import { availableParallelism, cpus, tmpdir } from 'node:os';
import { meanRatio, summarize } from '../statistics.mjs';

const TMPFS_MAGIC = 0x01021994;

export const figure = (value, { unit }) => (unit ? value.toFixed(2) : Math.round(value).toLocaleString('en-US'));
export const unitOf = ({ unit }) => (unit ? ` ${unit}` : '/s');

export function describeMachine() {
  const machine = `Node ${process.versions.node} on ${process.platform}, ${availableParallelism()} cores (${cpus()[0]?.model}).`;
  if (statfsSync(tmpdir()).type !== TMPFS_MAGIC) return machine;
  return `${machine}\n${tmpdir()} is in memory, where a sync costs nothing. Set TMPDIR to a disk for fair figures.`;
}

export function describeRun(plan) {
  return [
    describeMachine(),
    `Rounds: ${plan.rounds}. Each trial starts new processes on an empty store.`,
    ...plan.contenders.map((contender) => `${contender.name}: ${contender.describe(plan)}`),
  ].join('\n');
}

export function describeTrial(measure, round, contender, rate) {
  return `  ${measure.name}, round ${round + 1}, ${contender.name}: ${figure(rate, measure)}${unitOf(measure)}`;
}

/** Each ratio is the median of the rounds' ratios, since the machine's speed changes little within one round. */
export function describeStandings(measure, rates, plan) {
  const peers = plan.contenders.filter(({ name, peer }) => peer && rates.has(name)).map(({ name }) => name);
  const rows = [...rates].map(([name, own]) => {
    const { median, min, max } = summarize(own);
    const spread = `${Math.round((100 * (max - min)) / median)}%`;
    const ratios = peers.map((peer) => (peers.includes(name) ? '' : ratio(own, rates.get(peer))));
    const { baseline } = plan.contenders.find((contender) => contender.name === name);
    const beside = rates.has(baseline) ? `${ratio(own, rates.get(baseline))} of ${baseline}` : '';
    const range = `${figure(min, measure)} to ${figure(max, measure)}`;
    return [name, figure(median, measure), range, spread, ...ratios, beside];
  });
  const ratioTitles = peers.map((peer) => `ratio to ${peer}`);
  const heading = ['contender', `median${unitOf(measure)}`, 'range', 'spread', ...ratioTitles, ''];
  return `\n${measure.describe(plan)}\n${table([heading, ...rows])}`;
}

export function ratio(own, theirs) {
  const { median, min, max } = summarize(own.map((rate, round) => rate / theirs[round]));
  return `${median.toFixed(2)}x (${min.toFixed(2)} to ${max.toFixed(2)})`;
}

export function table(rows) {
  const widths = rows[0].map((_, column) => Math.max(...rows.map((row) => row[column].length)));
  const pad = (cell, column) => (column === 0 ? cell.padEnd(widths[0]) : cell.padStart(widths[column]));
  return rows.map((row) => `  ${row.map(pad).join('   ')}`.trimEnd()).join('\n');
}

export function describeRatios(ratios) {
  const { mean, low, high } = meanRatio(ratios);
  return `${mean.toFixed(3)}x${ratios.length > 1 ? ` (${low.toFixed(3)} to ${high.toFixed(3)})` : ''}`;
}
