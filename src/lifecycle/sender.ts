/** A sender's numbering. Pure: a store keeps the record, and the submissions that are held behind a gap. */

/** A number that was passed over is still accepted until the sender is this far past it. */
export const LATE_WINDOW = 10_000;

export type Range = [from: number, to: number];

export interface Numbering {
  /** Every number up to this one has been let into the queue, or passed over. */
  through: number;
  /** The numbers that were passed over and have not come since, in rising order. */
  missing: Range[];
}

/** Classifies a number that is bound to no stored operation. `late` is still accepted, and `spent` is refused. */
export function standing({ through, missing }: Numbering, number: number): 'next' | 'early' | 'late' | 'spent' {
  if (number > through) return number === through + 1 ? 'next' : 'early';
  const awaited = through - number < LATE_WINDOW && missing.some(([from, to]) => from <= number && number <= to);
  return awaited ? 'late' : 'spent';
}

/** The numbering once `number` has been let in: a late one fills its gap, and an early one opens a gap behind it. */
export function letIn({ through, missing }: Numbering, number: number): Numbering {
  const ranges: Range[] =
    number > through
      ? [...missing, [through + 1, number - 1]]
      : missing.flatMap(([from, to]): Range[] => [
          [from, Math.min(to, number - 1)],
          [Math.max(from, number + 1), to],
        ]);
  const reached = Math.max(through, number);
  return { through: reached, missing: ranges.filter(([from, to]) => from <= to && reached - to < LATE_WINDOW) };
}
