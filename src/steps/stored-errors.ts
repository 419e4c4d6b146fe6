/**
 * Stores what a step threw, and makes it again. The handler is always given the copy, so that it sees the same error
 * live and replayed: its class, name, message, stack, cause, and whatever plain data its fields held.
 */

import { isMap, isNativeError, isSet } from 'node:util/types';
import { OperationFailed, RaincheckError } from '../protocol/errors.js';
import { kindOf } from '../protocol/plain.js';
import type { OperationError } from '../protocol/wire.js';
import { isTaskError, TaskError } from '../task/task-error.js';

/** A stored format. `classes` names the error's class and its ancestors, down to `Error`. */
export type StoredThrown =
  | { classes?: undefined; value: unknown }
  | {
      classes: string[];
      isTaskError?: true;
      name: string;
      message: string;
      stack?: string;
      fields: Record<string, unknown>;
      /** The fields that are not enumerable. */
      hidden?: string[];
      cause?: StoredThrown;
      errors?: StoredThrown[];
    };

const LONGEST_TEXT = 8000;
/** Past the budget, text is cut to this, which still keeps a code. */
const SHORT_TEXT = 64;
const MAX_NESTING = 6;
/** About how many characters of one error's fields are kept. An HTTP client's error can hold a whole response. */
const BUDGET = 64_000;
/** The keys that stand for these in JSON. Zod knows its errors by a set in them. */
const [SET, MAP, ERROR] = ['raincheck:Set', 'raincheck:Map', 'raincheck:Error'];
const OWN_PARTS = ['constructor', 'name', 'message', 'stack', 'cause'];

type ErrorClass = { name: string; prototype: object };

const BUILT_IN: ErrorClass[] = [
  ...[Error, TypeError, RangeError, SyntaxError, ReferenceError, EvalError, URIError],
  ...[AggregateError, DOMException],
];
const KNOWN = new Map([...BUILT_IN, TaskError, OperationFailed, RaincheckError].map((each) => [each.name, each]));

/** It never throws, though looking at a thrown value can. */
export function storeThrown(thrown: unknown): StoredThrown {
  try {
    return describe(thrown, 0, { left: BUDGET });
  } catch {
    return describe(new Error('A value that throws when it is looked at.'), 0, { left: BUDGET });
  }
}

function describe(thrown: unknown, depth: number, budget: { left: number }): StoredThrown {
  if (!isError(thrown)) return { value: plainPartOf(thrown, depth, budget) };
  const prototypes = prototypesOf(thrown);
  const isAggregate = Array.isArray((thrown as AggregateError).errors) && !Object.keys(thrown).includes('errors');
  const inherited = prototypes.flatMap((prototype) => Object.getOwnPropertyNames(prototype));
  const visible = new Set(Object.keys(thrown));
  const names = [...new Set([...visible, ...Object.getOwnPropertyNames(thrown), ...inherited])].filter(
    (name) => !OWN_PARTS.includes(name) && !(isAggregate && name === 'errors'),
  );
  const hasRoom = depth < MAX_NESTING && budget.left > 0;
  budget.left -= LONGEST_TEXT / 4;
  // The code is read first, so that no large field uses up the budget before it.
  const fields = fieldsOf(thrown, ['code', ...names], depth, budget);
  return {
    classes: prototypes.map((prototype) => prototype.constructor.name),
    isTaskError: isTaskError(thrown) || undefined,
    name: String(thrown.name),
    message: String(thrown.message).slice(0, LONGEST_TEXT),
    stack: thrown.stack?.slice(0, LONGEST_TEXT),
    fields,
    hidden: names.filter((name) => !visible.has(name) && fields[name] !== undefined),
    cause: hasRoom && 'cause' in thrown ? describe(thrown.cause, depth + 1, budget) : undefined,
    errors:
      hasRoom && isAggregate
        ? (thrown as AggregateError).errors.slice(0, 100).map((each) => describe(each, depth + 1, budget))
        : undefined,
  };
}

function isError(value: unknown): value is Error {
  return value instanceof Error || isNativeError(value);
}

/** Leaves out `Object.prototype`. */
function prototypesOf(value: object): object[] {
  const prototype: object | null = Object.getPrototypeOf(value);
  return prototype && Object.getPrototypeOf(prototype) ? [prototype, ...prototypesOf(prototype)] : [];
}

/** Drops what JSON cannot hold, and instances of classes, such as a socket. */
function plainPartOf(value: unknown, depth: number, budget: { left: number }): unknown {
  budget.left -= typeof value === 'string' ? Math.min(value.length, LONGEST_TEXT) : 16;
  if (typeof value === 'string') return value.slice(0, budget.left < 0 ? SHORT_TEXT : LONGEST_TEXT);
  if (value === null || typeof value === 'number' || typeof value === 'boolean') return value;
  if (typeof value !== 'object' || depth > MAX_NESTING || budget.left < 0) return undefined;
  if (kindOf(value) === 'Date') return (value as Date).toJSON();
  if (isError(value)) return { [ERROR]: describe(value, depth, budget) };
  if (isSet(value)) return { [SET]: plainPartOf([...value], depth, budget) };
  if (isMap(value)) return { [MAP]: plainPartOf([...value], depth - 1, budget) };
  if (Array.isArray(value)) return value.slice(0, 1000).map((item) => plainPartOf(item, depth + 1, budget));
  const isInstance = prototypesOf(value).some((prototype) => Object.hasOwn(prototype, 'constructor'));
  return isInstance ? undefined : fieldsOf(value, Object.keys(value), depth, budget);
}

function fieldsOf(owner: object, names: string[], depth: number, budget: { left: number }): Record<string, unknown> {
  const fields = names.slice(0, 1000).map((name) => {
    try {
      return [name, plainPartOf(Reflect.get(owner, name), depth + 1, budget)];
    } catch {
      // A getter threw.
      return [name, undefined];
    }
  });
  return Object.fromEntries(fields);
}

export function restoreThrown(stored: StoredThrown): unknown {
  if (!stored.classes) return revived(stored.value);
  const { classes, name, message, stack, fields, hidden = [], cause, errors } = stored;
  const error = stored.isTaskError ? new TaskError(String(fields.code), message) : new Error(message);
  const known = classes.map((each) => KNOWN.get(each)).find(Boolean) ?? Error;
  Object.setPrototypeOf(error, known.prototype);
  const define = (key: string, value: unknown, enumerable = false): unknown =>
    Object.defineProperty(error, key, { value, enumerable, writable: true, configurable: true });
  define('name', name);
  define('stack', stack);
  if (cause) define('cause', restoreThrown(cause));
  if (errors) define('errors', errors.map(restoreThrown));
  for (const [key, value] of Object.entries(fields)) define(key, revived(value), !hidden.includes(key));
  if (known.name !== classes[0] || !BUILT_IN.includes(known)) matchByName(error, classes);
  return error;
}

function revived(stored: unknown): unknown {
  if (typeof stored !== 'object' || stored === null) return stored;
  if (Array.isArray(stored)) return stored.map(revived);
  const { [SET]: items, [MAP]: pairs, [ERROR]: error } = stored as Record<string, unknown>;
  if (Array.isArray(items)) return new Set(items.map(revived));
  if (Array.isArray(pairs)) return new Map(pairs.filter(Array.isArray).map(revived) as [unknown, unknown][]);
  if (error) return restoreThrown(error as StoredThrown);
  return Object.fromEntries(Object.entries(stored).map(([key, value]) => [key, revived(value)]));
}

let classesOf: WeakMap<object, string> | undefined;

/**
 * A replay has the name of the error's class, but no way to find the class itself. Every subclass of `Error` inherits
 * `Error[Symbol.hasInstance]`, so that is where a handler's `instanceof` hands it over. Only restored errors are affected.
 */
function matchByName(restored: Error, classes: string[]): void {
  if (!classesOf) {
    const known = new WeakMap<object, string>();
    const ordinary = Error[Symbol.hasInstance];
    function hasInstance(this: ErrorClass, value: object): boolean {
      if (ordinary.call(this, value)) return true;
      const stored = known.get(value);
      if (stored === undefined) return false;
      const asked = prototypesOf(Object.create(this.prototype));
      if (!stored.endsWith(` ${asked.map((prototype) => prototype.constructor.name).join(' ')}`)) return false;
      // The error gains the class's methods too.
      if (asked.length > prototypesOf(value).length) Reflect.setPrototypeOf(value, this.prototype);
      return true;
    }
    Reflect.defineProperty(Error, Symbol.hasInstance, { value: hasInstance, configurable: true, writable: true });
    classesOf = known;
  }
  classesOf.set(restored, ` ${classes.join(' ')}`);
}

/** What a handler is given for a child that failed or was canceled. */
export function childFailure(id: string, error: { code: string; message: string }): StoredThrown {
  const { name, message, code } = new OperationFailed(id, error);
  const classes = [OperationFailed.name, RaincheckError.name, Error.name];
  return { classes, name, message, stack: `${name}: ${message}`, fields: { code, id, error } };
}

/** The failure of a call, map or submit whose children could not start. */
export function refusalBy(thrown: TaskError): { error: OperationError; thrown: StoredThrown } {
  return { error: { code: thrown.code, message: thrown.message }, thrown: storeThrown(thrown) };
}
