/**
 * A machine's speed drifts, so sides take turns within each round, and a different one goes first each time. Resolves
 * to each side's results, round by round.
 */
export async function inTurns(sides, rounds, trial) {
  const results = sides.map(() => []);
  for (let round = 0; round < rounds; round++) {
    for (let turn = 0; turn < sides.length; turn++) {
      const at = (round + turn) % sides.length;
      results[at].push(await trial(sides[at], round));
    }
  }
  return results;
}
