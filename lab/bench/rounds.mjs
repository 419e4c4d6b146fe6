/**
 * A machine's speed drifts, so sides take turns within each round, and a different one goes first each time. Resolves
 * to what each side's trials gave, round by round.
 */
export async function inTurns(sides, rounds, trial) {
  const given = sides.map(() => []);
  for (let round = 0; round < rounds; round++) {
    for (let turn = 0; turn < sides.length; turn++) {
      const at = (round + turn) % sides.length;
      given[at].push(await trial(sides[at], round));
    }
  }
  return given;
}
