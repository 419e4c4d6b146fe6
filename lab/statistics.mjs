export function summarize(values) {
  const sorted = values.toSorted((a, b) => a - b);
  const middle = (sorted.length - 1) / 2;
  return { median: (sorted[Math.floor(middle)] + sorted[Math.ceil(middle)]) / 2, min: sorted[0], max: sorted.at(-1) };
}

/** Counts the occurrences of each value. The keys are sorted. */
export function tally(values) {
  const counts = {};
  for (const value of values.toSorted()) counts[value] = (counts[value] ?? 0) + 1;
  return counts;
}

const sumOf = (values) => values.reduce((sum, value) => sum + value, 0);

export const geometricMean = (values) => Math.exp(sumOf(values.map(Math.log)) / values.length);

/** Student's t for a 95% interval, from one degree of freedom. The last also serves for more, and is then a little wide. */
const T_95 = [12.71, 4.3, 3.18, 2.78, 2.57, 2.45, 2.36, 2.31, 2.26, 2.23, 2.2, 2.18, 2.16, 2.14, 2.13];

/** The geometric mean of independent ratios, with its 95% confidence interval if there are two or more. */
export function meanRatio(ratios) {
  const mean = geometricMean(ratios);
  const freedom = ratios.length - 1;
  const variance = sumOf(ratios.map((ratio) => Math.log(ratio / mean) ** 2)) / freedom;
  const margin = Math.exp((T_95[freedom - 1] ?? T_95.at(-1)) * Math.sqrt(variance / ratios.length));
  return { mean, low: mean / margin, high: mean * margin };
}
