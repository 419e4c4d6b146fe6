/** Compares the check of JSON numbers with exact arithmetic, and the splitting of JSON with `JSON.parse`. */
import assert from 'node:assert/strict';
import fc from 'fast-check';
import { parseJson } from '#built/protocol/json.js';
import { itemsOf, membersOf, partsOf } from '#built/protocol/json-parts.js';
import { linearTime, outcomeOf } from '../checks.mjs';
import { anyOf, damaged, joined, maybe } from '../damage.mjs';
import { JSON_TOKENS, jsonText, parsed } from '../json-text.mjs';

const digits = (maxLength) => fc.string({ unit: anyOf(...'00012345678999'), minLength: 1, maxLength, size: 'max' });
const float = fc.double({ min: 0, noNaN: true, noDefaultInfinity: true });
const nearPowerOfTwo = fc
  .tuple(fc.oneof(fc.bigInt(50n, 72n), fc.bigInt(0n, 1025n)), fc.bigInt(-1n, 4096n))
  .map(([power, offset]) => String(2n ** power + offset));
/** The same integer, with its point moved and an exponent to make up for it. */
const respelled = fc.tuple(nearPowerOfTwo, fc.nat(), fc.nat(3)).map(([whole, where, zeros]) => {
  const at = 1 + (where % whole.length);
  return `${whole.slice(0, at)}.${whole.slice(at)}${'0'.repeat(zeros)}e${whole.length - at}`.replace('.e', 'e');
});
const exponent = joined(anyOf('e', 'E', 'e+', 'e-', 'E-0'), fc.oneof(fc.nat(30), fc.integer({ min: 280, max: 345 })));

export const numberLiteral = joined(
  anyOf('', '-'),
  fc.oneof(
    joined(digits(25).map(BigInt), maybe(joined('.', digits(25))), maybe(exponent)),
    nearPowerOfTwo,
    respelled,
    float.map(String),
    fc.tuple(float, fc.nat(100)).map(([number, places]) => number.toExponential(places)),
    float.map((number) => BigInt(Math.floor(number))),
  ),
);

/** The literal is `units` × 10^`power`. */
function exactly(literal) {
  const [, whole, fraction = '', power = 0] = /^-?(\d+)(?:\.(\d+))?(?:e(.+))?$/i.exec(literal);
  return { units: BigInt(whole + fraction), power: Number(power) - fraction.length };
}

/** The literal's value, if it is an integer. */
function integerOf({ units, power }) {
  const scale = 10n ** BigInt(Math.abs(power));
  return power >= 0 ? units * scale : units % scale === 0n ? units / scale : undefined;
}

/** The rule of docs/limits.md. Undefined for a float that is exactly halfway, which either answer fits. */
export function mustBeRead(literal) {
  const [written, held] = [exactly(literal), Math.abs(Number(literal))];
  if (written.units === 0n) return true;
  if (held === 0 || held === Number.POSITIVE_INFINITY) return false;
  const integer = integerOf(written);
  if (integer === undefined) return true;
  const readsBack = integerOf(exactly(JSON.stringify(held))) === integer;
  if (written.power <= 0) return readsBack && BigInt(held) === integer;
  // In float notation, only the digits that were written must be right.
  let unit = 1n;
  while (integer % (unit * 10n) === 0n) unit *= 10n;
  const twiceOff = 2n * (BigInt(held) > integer ? BigInt(held) - integer : integer - BigInt(held));
  return readsBack || (twiceOff === unit ? undefined : twiceOff < unit);
}

/** Whether a text must be read as an input. */
export function isInput(text) {
  if (!parsed(text)) return false;
  const verdicts = (text.replace(/"(\\.|[^"\\])*"/gs, '').match(/\d[\d.e+-]*/gi) ?? []).map(mustBeRead);
  return verdicts.includes(false) ? false : verdicts.includes(undefined) ? undefined : true;
}

async function checkInput(text) {
  const { value: json, refusal } = await outcomeOf(() => parseJson(text));
  assert.equal(!refusal, isInput(text) ?? !refusal, refusal?.message ?? 'It was read.');
  if (json) assert.deepEqual(json, { text, value: JSON.parse(text) });
  return !refusal;
}

function checkParts(text) {
  const { value } = parsed(text) ?? {};
  let items;
  try {
    items = [...itemsOf(text, () => new SyntaxError('It is not an array.'))].map((item) => JSON.parse(item));
  } catch (error) {
    if (!(error instanceof SyntaxError)) throw error;
  }
  // `itemsOf` also takes Unicode's other spaces around an item.
  if (parsed(text) || !/[^\S \t\r\n]/.test(text)) assert.deepEqual(items, Array.isArray(value) ? value : undefined);
  if (typeof value !== 'object' || !value) return false;
  const split = Array.isArray(value)
    ? partsOf(text, 1000).map((part) => JSON.parse(part))
    : Object.fromEntries([...membersOf(text, 1000)].map(([name, part]) => [name, JSON.parse(part)]));
  assert.deepEqual(split, value);
  return true;
}

export function numbers() {
  const documents = jsonText(numberLiteral);
  const mixed = fc.oneof(documents, damaged(documents, JSON_TOKENS));
  return {
    'a number is refused only if it would change': [numberLiteral, checkInput],
    'so is one in a whole or damaged document': [mixed, checkInput],
    'the parts of an array or object are those that JSON.parse finds': [mixed, checkParts],
    'linear time': linearTime(documents, JSON_TOKENS, parseJson),
  };
}
