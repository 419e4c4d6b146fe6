/** Decides whether a JavaScript number can represent a number as the caller wrote it. */
import { invalid, type RaincheckError } from './errors.js';
import { quote } from './suggest.js';

/** The most digits that `toExponential` writes. */
const MOST_DIGITS = 101;

/** `digits` × 10^`exponent`, with no zero at either end of `digits`. */
interface Decimal {
  digits: string;
  exponent: number;
  /** The power of ten of the last digit that was written, even if that was a zero. */
  lastPlace: number;
}

/**
 * False for a number that would become 0 or Infinity, and for an integer that would become another. A fraction may be
 * rounded, and so may an integer in float notation: `6.02e23` says nothing about its last 21 digits. `isFloat` is for a
 * protocol that marks floats by their type, and writes them with no exponent.
 */
export function isRepresentable(literal: string, isFloat = false): boolean {
  const number = Math.abs(Number(literal));
  if (number === 0) return !/^[^eE]*[1-9]/.test(literal);
  if (number <= Number.MAX_SAFE_INTEGER) return true;
  if (!Number.isFinite(number)) return false;
  const written = decimalOf(literal);
  if (written.exponent < 0) return true;
  const readsBack = isSame(written, decimalOf(String(number)));
  if (written.lastPlace <= 0 && !isFloat) return readsBack && isSame(written, decimalOf(String(BigInt(number))));
  // C's "%.17g" writes more of a float's digits than JavaScript does, and they are all correct.
  const { length } = written.digits;
  return (
    readsBack ||
    isSame(written, decimalOf(length > MOST_DIGITS ? String(BigInt(number)) : number.toExponential(length - 1)))
  );
}

export function inexactNumberError(literal: string): RaincheckError {
  return invalid(`The number ${quote(literal)} cannot be held exactly by a JavaScript number. Send it as a string.`);
}

/** For any number but 0. */
function decimalOf(literal: string): Decimal {
  const [, whole = '', fraction = '', power = '0'] =
    /(\d*)\.?(\d*)(?:e(.*))?/i.exec(literal.replace(/^[+-]/, '')) ?? [];
  const all = whole + fraction;
  let end = all.length;
  while (all[end - 1] === '0') end--;
  const lastPlace = Number(power) - fraction.length;
  return { digits: all.slice(all.search(/[1-9]/), end), exponent: lastPlace + all.length - end, lastPlace };
}

function isSame(one: Decimal, other: Decimal): boolean {
  return one.digits === other.digits && one.exponent === other.exponent;
}
