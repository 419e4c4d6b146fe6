/**
 * A map's results are matched to its inputs by index, so a replay with other inputs, or the same in another order,
 * would pair them wrongly. A digest of a sample of the inputs is stored to catch that. It covers only the fields that
 * tell them apart, so a deploy may add a field, change one that is the same in all, or add inputs at the end.
 */
import { digest } from '../lifecycle/ids.js';
import { quote } from '../protocol/suggest.js';
import { Misuse } from './misuse.js';

const MAX_SAMPLED = 1000;
const MAX_FIELDS = 100;

/** A stored format. An input that is not an object counts whole. */
export interface InputSample {
  fields: string[];
  digest: string;
}

export function sampleInputs(inputs: unknown[]): InputSample {
  const objects = sampleOf(inputs).filter(isObject);
  const [first = {}] = objects;
  const names = [...new Set(objects.flatMap((each) => Object.keys(each)))].slice(0, MAX_FIELDS);
  const fields = names.filter((name) => {
    const firstText = textOf(first[name]);
    return objects.some((each) => textOf(each[name]) !== firstText);
  });
  return { fields, digest: digestOf(inputs, fields) };
}

/** Returns the inputs that the map began with, without any that have been added. */
export function requireSameInputs(
  name: string,
  given: unknown[],
  { latest, sample }: { latest: { total: number }; sample?: InputSample },
): unknown[] {
  const inputs = given.slice(0, latest.total);
  const isShort = inputs.length < latest.total;
  if (!isShort && (!sample || sample.digest === digestOf(inputs, sample.fields))) return inputs;
  const cause = isShort
    ? `began with ${latest.total} inputs, and now has ${inputs.length}`
    : 'has other inputs than it began with, or has them in another order';
  const fix = 'Make them in a ctx.step, so that every attempt has the same. To run it again with new ones, rename it.';
  throw new Misuse(`Step ${quote(name)} ${cause}. ${fix}`);
}

/** Evenly spaced, from the first to the last. */
function sampleOf(inputs: unknown[]): unknown[] {
  const length = Math.min(inputs.length, MAX_SAMPLED);
  return Array.from({ length }, (_, at) => inputs[at && Math.round((at * (inputs.length - 1)) / (length - 1))]);
}

function digestOf(inputs: unknown[], fields: string[]): string {
  const parts = sampleOf(inputs).map((input) => (isObject(input) ? fields.map((name) => input[name]) : [input]));
  return digest(parts.map((values) => digest(values.map(textOf))));
}

function isObject(input: unknown): input is Record<string, unknown> {
  return typeof input === 'object' && input !== null && !Array.isArray(input) && !('toJSON' in input);
}

/** The same for equal JSON values, whatever the order of their keys. */
function textOf(value: unknown): string {
  try {
    return typeof value === 'object' ? digest(value) : (JSON.stringify(value) ?? '');
  } catch {
    // It is not JSON, and the check of the children's inputs says so.
    return '';
  }
}
