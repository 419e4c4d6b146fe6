/** Taking turns: how a claim is shared among tasks, and among the tenants of one task. */

/** Gives out up to `limit` turns, round robin. A lane gets at most `size` of them. */
export function dealTurns<Lane extends { size: number }>(lanes: Lane[], limit: number): Lane[] {
  const turns: Lane[] = [];
  let left = lanes;
  for (let round = 0; left.length > 0 && turns.length < limit; round++) {
    left = left.filter((lane) => lane.size > round);
    for (const lane of left) if (turns.length < limit) turns.push(lane);
  }
  return turns;
}

/** Rotates the items so that they begin after the one named `last`. */
export function startingAfter<Item extends { name: string }>(items: Item[], last: string | undefined): Item[] {
  const first = items.findIndex((item) => item.name === last) + 1;
  return [...items.slice(first), ...items.slice(0, first)];
}
