/** Checks the shape of parsed JSON. A field that is null counts as left out, and one that no shape names is removed. */
import { invalid } from './errors.js';
import { shown } from './keys.js';

/** Returns the rest of a path to what is wrong, and then the problem, as in `.id is missing`. */
export type Shape = (value: unknown) => string | undefined;

export function requireShape<Value>(shape: Shape, value: unknown, name: string, fix: string): Value {
  const problem = shape(value);
  if (problem) throw invalid(`${name}${problem}. ${fix}`);
  return value as Value;
}

export function mustBe(form: string, test: (value: unknown) => boolean): Shape {
  return (value) => {
    if (test(value)) return undefined;
    return value === undefined ? ' is missing' : ` must be ${form}, not ${shown(value)}`;
  };
}

export const text: Shape = mustBe('text', (value) => typeof value === 'string');
export const flag: Shape = mustBe('true or false', (value) => typeof value === 'boolean');

export function textThat(form: string, test: (text: string) => boolean): Shape {
  return mustBe(form, (value) => typeof value === 'string' && test(value));
}

export function number(least: number, most: number = Number.MAX_SAFE_INTEGER): Shape {
  return mustBe(
    `a number from ${least} to ${most}`,
    (value) => typeof value === 'number' && value >= least && value <= most,
  );
}

export function whole(least: number, most: number = Number.MAX_SAFE_INTEGER): Shape {
  const fits = number(least, most);
  return mustBe(`a whole number from ${least} to ${most}`, (value) => Number.isInteger(value) && !fits(value));
}

export function oneOf(...choices: unknown[]): Shape {
  return mustBe(`one of ${choices.join(', ')}`, (value) => choices.includes(value));
}

export function optional(shape: Shape): Shape {
  return (value) => (value === undefined ? undefined : shape(value));
}

export function list(item: Shape, most: number = Number.POSITIVE_INFINITY): Shape {
  const aList = mustBe('a list', Array.isArray);
  return (value) => {
    if (!Array.isArray(value)) return aList(value);
    if (value.length > most) return ` has more than ${most} items`;
    for (let index = 0; index < value.length; index++) {
      const problem = item(value[index]);
      if (problem) return `[${index}]${problem}`;
    }
    return undefined;
  };
}

/** Adds a rule about a whole value, which is tested once the value has its shape. */
export function ruled<Value>(shape: Shape, rule: string, test: (value: Value) => boolean): Shape {
  return (value) => shape(value) ?? (test(value as Value) ? undefined : ` must ${rule}`);
}

/** JSON text, whose value has the shape. */
export function jsonOf(shape: Shape): Shape {
  return (value) => {
    try {
      return text(value) ?? shape(JSON.parse(value as string));
    } catch {
      return ` must be JSON text, not ${shown(value)}`;
    }
  };
}

const anObject = mustBe('an object', (value) => typeof value === 'object' && value !== null && !Array.isArray(value));

export function object(fields: Record<string, Shape>): Shape {
  const shapes = Object.entries(fields);
  return (value) => {
    if (anObject(value)) return anObject(value);
    const given = value as Record<string, unknown>;
    for (const name in given) if (given[name] === null || !Object.hasOwn(fields, name)) delete given[name];
    for (const [name, shape] of shapes) {
      const problem = shape(given[name]);
      if (problem) return `.${name}${problem}`;
    }
    return undefined;
  };
}

/** An object whose field `tag` says which other fields it has. */
export function tagged(
  tag: string,
  kinds: Record<string, Record<string, Shape>>,
  common: Record<string, Shape> = {},
): Shape {
  const aTag = oneOf(...Object.keys(kinds));
  const shapes = new Map<unknown, Shape>(
    Object.entries(kinds).map(([kind, fields]) => [kind, object({ [tag]: text, ...common, ...fields })]),
  );
  const ofNoKind = object({ [tag]: aTag });
  return (value) => (shapes.get((value as Record<string, unknown> | null | undefined)?.[tag]) ?? ofNoKind)(value);
}
