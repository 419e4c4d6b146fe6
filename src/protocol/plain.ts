/**
 * Converts results, inputs and identities to JSON. `JSON.stringify` alone would silently write `{}` or `null` for many
 * values. The client uses this file too, so it must import nothing from Node.
 */
import { invalid, messageOf } from './errors.js';

/** The search for a cycle begins at this depth, which plain data seldom reaches. */
const CYCLE_CHECK_DEPTH = 32;
const LONGEST_PATH = 200;

/** Its message begins with the path to what JSON cannot hold, and ends with the fix. */
export class NotJson extends Error {
  readonly #brand = true;

  /** A getter may throw anything, even a proxy on which `instanceof` would throw in turn. */
  static is(thrown: unknown): thrown is NotJson {
    return typeof thrown === 'object' && thrown !== null && #brand in thrown && thrown.#brand;
  }
}

export interface PlainOptions {
  /** Checks the numbers in typed arrays, but does not convert the arrays. */
  keepTypedArrays?: boolean;
}

/** Writes `undefined` as `null`. `root` is the value's name in error messages. */
export function writeJson(value: unknown, root: string): string {
  return JSON.stringify(toPlain(value, root) ?? null);
}

/** Throws `invalid_input`. */
export function writeInput(input: unknown): string {
  try {
    return writeJson(input, 'input');
  } catch (cause) {
    const why = NotJson.is(cause) ? cause.message : `${messageOf(cause)}. Send plain data.`;
    throw invalid(`The input cannot be written as JSON: ${why}`, cause);
  }
}

/** The value with each `Map`, `Set`, `Error` and typed array turned into plain data. What is plain is not copied. */
export function toPlain(value: unknown, root: string, options: PlainOptions = {}): unknown {
  const conversion = new Conversion(root, options);
  const plain = conversion.convert(value, '');
  if (conversion.fault) throw conversion.fault;
  return plain;
}

/** As JavaScript writes it: `rows[3].name`. */
export function pathText(root: string, keys: readonly PropertyKey[]): string {
  const steps = keys.map((key) => {
    if (typeof key === 'number') return `[${key}]`;
    const name = String(key).slice(0, LONGEST_PATH);
    return /^[a-z_$][\w$]*$/i.test(name) ? `.${name}` : `[${JSON.stringify(name)}]`;
  });
  return (root + steps.join('')).slice(0, LONGEST_PATH);
}

export function isPlainObject(value: unknown): value is Record<string, unknown> {
  if (typeof value !== 'object' || value === null) return false;
  const prototype = Object.getPrototypeOf(value);
  return prototype === Object.prototype || prototype === null;
}

type Fields = Record<string, unknown>;

class Conversion {
  /** The first fault. The walk continues after it, so that no promise in the value is left to reject unhandled. */
  fault: NotJson | undefined;
  readonly #keys: (string | number)[] = [];
  readonly #parents: object[] = [];

  constructor(
    private readonly root: string,
    private readonly options: PlainOptions,
  ) {}

  convert(value: unknown, key: string | number): unknown {
    if (typeof value === 'string' || typeof value === 'boolean' || value === undefined || value === null) return value;
    if (typeof value === 'number' && Number.isFinite(value)) return value;
    this.#keys.push(key);
    const plain = typeof value === 'object' || typeof value === 'bigint' ? this.#viaToJson(value) : this.#scalar(value);
    this.#keys.pop();
    return plain;
  }

  #scalar(value: unknown): unknown {
    if (typeof value === 'number' && !Number.isFinite(value)) return this.#refuse(`${value}`, 'Use null, or text.');
    if (typeof value === 'bigint') return this.#refuse('a BigInt', 'Use a number, or text.');
    if (typeof value === 'function' || typeof value === 'symbol') return this.#refuse(`a ${typeof value}`);
    return value;
  }

  #viaToJson(value: object | bigint): unknown {
    const { toJSON } = value as { toJSON?: unknown };
    if (typeof toJSON !== 'function')
      return typeof value === 'object' ? this.#object(value, value) : this.#scalar(value);
    const own: unknown = toJSON.call(value, String(this.#keys.at(-1)));
    if (own === null && kindOf(value) === 'Date') return this.#refuse('an invalid Date', 'Use null, or a valid one.');
    if (typeof own !== 'object' || own === null) return this.#scalar(own);
    const plain = this.#object(own, Object(value));
    // Hides a `toJSON` on the result of `toJSON`. `JSON.stringify` would not have called that on the original value.
    return typeof (plain as Fields | null)?.toJSON === 'function' ? { ...(plain as Fields), toJSON: undefined } : plain;
  }

  /** `source` is the object that the parent holds, of which `value` may be the `toJSON`. */
  #object(value: object, source: object): unknown {
    const parents = this.#parents;
    if (parents.length >= CYCLE_CHECK_DEPTH && parents.includes(source)) throw this.#circular();
    parents.push(source);
    const plain = Array.isArray(value)
      ? this.#items(value)
      : isPlainObject(value)
        ? this.#fields(value)
        : this.#instance(value as Fields);
    parents.pop();
    return plain;
  }

  #items(items: unknown[]): unknown[] {
    let plain = items;
    for (let index = 0; index < items.length; index++) {
      const item = items[index];
      const converted = this.convert(item, index);
      if (converted === item) continue;
      if (plain === items) plain = [...items];
      plain[index] = converted;
    }
    return plain;
  }

  #fields(fields: Fields): Fields {
    let plain = fields;
    for (const name of Object.keys(fields)) {
      const field = fields[name];
      // A method is no part of an object's data.
      if (typeof field === 'function') continue;
      const converted = this.convert(field, name);
      if (converted === field) continue;
      if (plain === fields) plain = { ...fields };
      plain[name] = converted;
    }
    return plain;
  }

  /** Checks the type's tag as well as its class, since a test runner may make values in another realm. */
  #instance(value: Fields): unknown {
    const kind = kindOf(value);
    if (value instanceof Map || kind === 'Map') return this.#entries(value as unknown as Map<unknown, unknown>);
    if (value instanceof Set || kind === 'Set') return this.#items([...(value as unknown as Set<unknown>)]);
    if (value instanceof Error || kind === 'Error') return { name: String(value.name), message: String(value.message) };
    if (ArrayBuffer.isView(value) && kind !== 'DataView') return this.#numbers(value as unknown as Iterable<number>);
    if (/^(Number|String|Boolean)$/.test(kind)) return this.#scalar(value.valueOf());
    if (typeof value.then === 'function') {
      if (value instanceof Promise) value.catch(() => undefined);
      return this.#refuse('a promise', 'Await it.');
    }
    if (/ArrayBuffer$|^DataView$|^Blob$|^File$/.test(kind))
      return this.#refuse(withArticle(kind), 'Use base64 text, or a file.');
    if (Symbol.asyncIterator in value) return this.#refuse('a stream', 'Read it first.');
    if (!hidesItsData(value, kind)) return this.#fields(value);
    return this.#refuse(withArticle(kind === 'Object' ? value.constructor.name || 'object' : kind));
  }

  #entries(map: Map<unknown, unknown>): Fields | null {
    const fields: Fields = Object.create(null);
    for (const [key, value] of map) {
      if (typeof key !== 'string' && typeof key !== 'bigint' && !Number.isFinite(key))
        return this.#refuse('a Map with a key that is neither text nor a number', 'Use an array of its entries.');
      const name = String(key);
      if (name in fields) return this.#refuse(`a Map with two keys that are both "${name}"`, 'Use one type of key.');
      fields[name] = this.convert(value, name);
    }
    return fields;
  }

  #numbers(typed: Iterable<number | bigint>): unknown {
    const numbers = this.#items(
      Array.from(typed, (each) => (Number.isSafeInteger(Number(each)) ? Number(each) : each)),
    );
    return this.options.keepTypedArrays ? typed : numbers;
  }

  #refuse(what: string, fix = 'Use plain data.'): null {
    this.fault ??= this.#faultAt(this.#keys.length, what, fix);
    return null;
  }

  #circular(): NotJson {
    const first = this.#parents.findIndex((parent, depth) => this.#parents.indexOf(parent) < depth);
    return this.#faultAt(first < 0 ? this.#keys.length : first + 1, 'circular', 'Leave it out, or use an id.');
  }

  #faultAt(depth: number, what: string, fix: string): NotJson {
    return new NotJson(`${pathText(this.root, this.#keys.slice(1, depth))} is ${what}, which JSON cannot hold. ${fix}`);
  }
}

export function kindOf(value: unknown): string {
  return Object.prototype.toString.call(value).slice('[object '.length, -1);
}

function withArticle(kind: string): string {
  return `${/^[aeio]/i.test(kind) ? 'an' : 'a'} ${kind}`;
}

/** True for what would be written as `{}`, whatever it holds: a RegExp, an iterator, or a class with only getters. */
function hidesItsData(value: object, kind: string): boolean {
  if (Object.keys(value).length > 0) return false;
  const members = Object.entries(Object.getOwnPropertyDescriptors(Object.getPrototypeOf(value)));
  return kind !== 'Object' || members.some(([name, { get }]) => get !== undefined && name !== '__proto__');
}
