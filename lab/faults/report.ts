/** Formats the results of scenarios. */
import { availableParallelism, cpus } from 'node:os';
import { summarize, tally } from '../statistics.mjs';
import type { Finding } from './run.js';

const SHOWN = 10;
const figure = (value: number): string => value.toLocaleString('en-US');
const sum = (counts: Record<string, number>): number => Object.values(counts).reduce((a, b) => a + b, 0);
const listed = (counts: Record<string, number>): string =>
  Object.entries(counts)
    .map(([name, count]) => `${name} ${figure(count)}`)
    .join(', ');

/** The table that docs/reliability.md is taken from. */
export function toMarkdown(findings: Finding[]): string {
  const head = [
    'scenario',
    'operations',
    'faults',
    'interrupted',
    'lost',
    'invented',
    'duplicated',
    'out of order',
    'seconds',
  ];
  const rows = findings.map(({ title, passed, operations, faults, interrupted, counts, seconds }) => [
    passed ? title : `${title}: **failed**`,
    ...[operations, sum(faults), interrupted, ...Object.values(counts), seconds].map(figure),
  ]);
  const seeds = [...new Set(findings.map(({ seed }) => seed))].join(', ');
  const skipped = [...new Set(findings.flatMap((finding) => finding.skipped))];
  return [
    ...markdown(head, rows),
    '',
    ...recoveryTable(findings),
    '',
    `Seed ${seeds}, on ${availableParallelism()} cores (${cpus()[0]?.model.trim()}), with Node ${process.versions.node}.`,
    ...(skipped.length > 0 ? [`Skipped: ${skipped.join('; ')}.`] : []),
    '',
  ].join('\n');
}

/** Seconds from each kind of fault until the site had recovered, over all the scenarios. */
function recoveryTable(findings: Finding[]): string[] {
  const names = [...new Set(findings.flatMap(({ recoveries }) => Object.keys(recoveries)))].sort();
  const rows = names.map((name) => {
    const timesIn = ({ recoveries }: Finding): number[] => recoveries[name] ?? [];
    const times = findings.flatMap(timesIn);
    const { median, max } = summarize(times);
    const worstIn = findings.find((finding) => timesIn(finding).includes(max))?.title as string;
    return [name, figure(times.length), ...[median, max].map((ms) => (ms / 1000).toFixed(1)), worstIn];
  });
  return markdown(['fault', 'timed', 'median', 'worst', 'worst in'], rows);
}

function markdown(head: string[], rows: string[][]): string[] {
  const table = [head, head.map((_, column) => (column === 0 ? '---' : '--:')), ...rows];
  return table.map((cells) => `| ${cells.join(' | ')} |`);
}

export function describeFinding({ faults, endings, events, violations, failures, claimedAhead }: Finding): string {
  return [
    `faults: ${listed(faults)}`,
    `endings: ${listed(endings)}`,
    `events: ${listed(events)}`,
    ...(violations.length > 0 ? [`violations: ${listed(tally(violations.map(({ rule }) => rule)))}`] : []),
    ...(claimedAhead === undefined ? [] : [`claims ahead: in ${Math.round(100 * claimedAhead)}% of samples`]),
    ...violations
      .slice(0, SHOWN)
      .map(({ invariant, kind, subject, says }) => `${invariant}, ${kind}: ${subject} ${says}`),
    ...(violations.length > SHOWN ? [`and ${figure(violations.length - SHOWN)} more violations`] : []),
    ...failures,
  ].join('\n  ');
}
