/** What is required of every parser. */
import assert from 'node:assert/strict';
import { RaincheckError, SetupError } from '#built/protocol/errors.js';
import { stretchable } from './damage.mjs';

const LONGEST_MESSAGE = 1000;
/** What a slip in our own code looks like, when it is wrapped in one of our errors. */
const SLIP =
  /Cannot read propert|is not a function|is not iterable|Invalid time value|Maximum call stack|\[object Object\]/;

export function requireClear(message) {
  assert.ok(message.length <= LONGEST_MESSAGE && /[.?]$/.test(message), `Not a short sentence: ${message}`);
  assert.doesNotMatch(message, SLIP);
}

/** Resolves to `{ value }`, or to `{ refusal }` for one of Raincheck's own errors. Any other error is a fault. */
export async function outcomeOf(parse) {
  try {
    return { value: await parse() };
  } catch (error) {
    if (!(error instanceof RaincheckError || error instanceof SetupError) || error.code === 'internal') throw error;
    requireClear(error.message);
    return { refusal: error };
  }
}

const SHORT = 16_000;
/** Linear work on a short input takes far less, and is too quick to time. */
const SUSPECT_MS = 10;

/** A property: an input eight times as long takes under 24 times the CPU time. Quadratic work would take 64. */
export function linearTime(texts, tokens, parse) {
  async function check({ before, repeated, after }) {
    let wasRead;
    async function msAt(length) {
      const text = before + repeated.repeat(length / repeated.length) + after;
      const began = process.cpuUsage();
      const { value } = await outcomeOf(() => parse(text));
      const { user, system } = process.cpuUsage(began);
      wasRead = value !== undefined;
      return (user + system) / 1000;
    }
    // A garbage collection or a compilation can land in any one run.
    const leastAt = async (length) => Math.min(await msAt(length), await msAt(length), await msAt(length));
    if ((await msAt(SHORT)) < SUSPECT_MS) return wasRead;
    const [short, long] = [await leastAt(SHORT / 2), await leastAt(4 * SHORT)];
    assert.ok(long < Math.max(24 * short, 100), `${short} ms became ${long} ms, for eight times the length.`);
    return wasRead;
  }
  return [stretchable(texts, tokens), check];
}
