/**
 * What an operation's side journal `logs` holds. This is a stored format.
 *
 * Lines are numbered from 1 across attempts, and kept in blocks. Full blocks take turns in a ring of names, so each
 * replaces the oldest. The block that is still filling has a name of its own. An entry is the number of its first
 * line, and then its lines, each of which is the JSON of a `LogLine`.
 */
import type { Entry, NewEntry } from '../store/journal.js';

export const KEPT_LINES = 1000;
export const BLOCK_LINES = 20;
export const OPEN_BLOCK = 'open';
const RING_BLOCKS = KEPT_LINES / BLOCK_LINES;

export interface LogBlock {
  first: number;
  lines: string[];
  /** The remote attempt's report that wrote it. Only the open block keeps this, after the number of its first line. */
  report?: { fence: string; number: number };
}

/** `first` must begin a block, and the lines must not go round the ring. */
export function blockEntries({ first, lines, report }: LogBlock): NewEntry[] {
  return Array.from({ length: Math.floor(lines.length / BLOCK_LINES) + 1 }, (_, index) => {
    const start = index * BLOCK_LINES;
    const block = lines.slice(start, start + BLOCK_LINES);
    const name = block.length < BLOCK_LINES ? OPEN_BLOCK : `${((first + start - 1) / BLOCK_LINES) % RING_BLOCKS}`;
    const head = report && name === OPEN_BLOCK ? `${first + start} ${report.fence} ${report.number}` : first + start;
    return { name, replaces: true, text: [head, ...block].join('\n') };
  });
}

export function parseBlock({ text }: Entry): LogBlock {
  const [head = '', ...lines] = text.split('\n');
  const [first, fence, number] = head.split(' ');
  return { first: Number(first), lines, ...(fence && { report: { fence, number: Number(number) } }) };
}

/** Drops any blocks that the new lines would push round the ring. */
export function addLines(tail: LogBlock, lines: string[]): void {
  tail.lines.push(...lines);
  dropBlocksBefore(tail, tail.first + tail.lines.length - KEPT_LINES);
}

export function dropBlocksBefore(tail: LogBlock, line: number): void {
  const count = Math.max(0, Math.floor((line - tail.first) / BLOCK_LINES) * BLOCK_LINES);
  tail.lines.splice(0, count);
  tail.first += count;
}

/** Those of the last `KEPT_LINES` that come after line `after`, and the number to read after next. */
export function linesAfter(entries: Entry[], after: number): { lines: string[]; next: number } {
  const blocks = entries.map(parseBlock).sort((one, other) => one.first - other.first);
  const last = Math.max(0, ...blocks.map(({ first, lines }) => first + lines.length - 1));
  const from = Math.max(after, last - KEPT_LINES) + 1;
  const lines = blocks.flatMap((block) => block.lines.slice(Math.max(0, from - block.first)));
  return { lines, next: Math.max(after, last) };
}
