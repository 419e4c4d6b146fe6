/**
 * A map's results are matched to its inputs by index, so a replay that gave the inputs in another order would pair them
 * wrongly. A sample of the inputs is stored to catch that. An input may change in place, as when a deploy adds a field.
 */
import { digest } from '../lifecycle/ids.js';
import { quote } from '../protocol/suggest.js';
import type { ChildOutcomes } from './child-outcomes.js';
import { Misuse } from './misuse.js';

const MAX_SAMPLES = 100;

/** The digests of evenly spaced inputs, from the first to the last. A stored format. */
export function sampleInputs(inputs: unknown[]): string[] {
  return sampledIndexes(inputs.length).map((index) => digestOf(inputs[index]));
}

export function requireSameInputs(name: string, inputs: unknown[], { latest, samples = [] }: ChildOutcomes): void {
  const misuse = (change: string): Misuse =>
    new Misuse(
      `Step ${quote(name)} ${change}. Make them in a ctx.step, so that every attempt has the same, and retry it as fresh.`,
    );
  if (latest.total !== inputs.length) throw misuse(`began with ${latest.total} inputs, and now has ${inputs.length}`);
  const now = sampleInputs(inputs);
  const displaced = new Set(samples.filter((sample, at) => sample !== now[at]));
  if (displaced.size > 0 && inputs.some((input) => displaced.has(digestOf(input))))
    throw misuse('has its inputs in another order than it began with');
}

function sampledIndexes(total: number): number[] {
  const length = Math.min(total, MAX_SAMPLES);
  return Array.from({ length }, (_, at) => at && Math.round((at * (total - 1)) / (length - 1)));
}

function digestOf(input: unknown): string {
  try {
    return digest(input ?? null).slice(0, 14);
  } catch {
    // It is not JSON, and the check of the children's inputs says so.
    return '';
  }
}
