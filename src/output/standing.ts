/** Which positions of an operation's output hold values that have not been withdrawn. */

export interface Standing {
  /** In order, with both ends included. Each begins at position 1, or just after a reset. */
  ranges: [from: number, to: number][];
  /** The position of the last reset. Every value after it stands. */
  through: number;
}

export const NEVER_RESET: Standing = { ranges: [], through: 0 };

/** The first position after this one whose value stands, or will once it is emitted. */
export function nextStanding({ ranges, through }: Standing, position: number): number {
  if (position >= through) return position + 1;
  let [low, high] = [0, ranges.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if ((ranges[middle]?.[1] as number) <= position) low = middle + 1;
    else high = middle;
  }
  return Math.max(position + 1, ranges[low]?.[0] ?? through + 1);
}

export function stands(standing: Standing, position: number): boolean {
  return nextStanding(standing, position - 1) === position;
}

/** How many values stand at or before this position. */
export function countThrough({ ranges, through }: Standing, position: number): number {
  const sinceReset = Math.max(0, position - through);
  return ranges.reduce((sum, [from, to]) => sum + Math.max(0, Math.min(to, position) - from + 1), sinceReset);
}

/** What stands once a reset at `position` has withdrawn all but the first `keep` values. */
export function afterReset({ ranges, through }: Standing, position: number, keep: number): Standing {
  const kept: Standing['ranges'] = [];
  let left = keep;
  for (const [from, to] of [...ranges, [through + 1, position - 1] as const]) {
    const count = Math.min(left, to - from + 1);
    if (count > 0) kept.push([from, from + count - 1]);
    left -= count;
  }
  return { ranges: kept, through: position };
}
