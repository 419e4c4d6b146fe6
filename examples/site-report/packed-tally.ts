/** A tally as compressed text, for a child's result. */
import { pack } from './packed.js';
import type { SavedTally } from './tally.js';

/** A tally's JSON shrinks to about a quarter. One this many times its room is not worth the memory that trying takes. */
const HOPELESS = 10;

/** Resolves to `undefined` if the text would take more than `room` bytes. */
export async function packTally(tally: SavedTally, room: number): Promise<string | undefined> {
  if (roughJsonLength(tally) > HOPELESS * room) return undefined;
  const packed = await pack(tally);
  return packed.length <= room ? packed : undefined;
}

function roughJsonLength({ visitors, days, rankings, funnel }: SavedTally): number {
  let length = 0;
  for (const address of visitors) length += address.length;
  for (const day of days) length += 6 * day.visitors.length;
  for (const { entries } of rankings) for (const { name } of entries) length += name.length + 20;
  for (const [, trail] of funnel) length += 8 * trail.length;
  return length;
}
