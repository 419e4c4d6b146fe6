/**
 * Runs one trial of every side in each round, and rotates which side goes first, because a machine's speed drifts.
 * Resolves to a list for each side, with one result per round.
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
