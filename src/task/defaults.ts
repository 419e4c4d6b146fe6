/**
 * Fixes a schema's defaults when an operation is accepted. The input is stored as it was sent, and the schema runs again
 * for each attempt, since its output may not be JSON and a transform may not be safe to apply twice. So what the schema
 * added is stored beside the input as pins, and each attempt lays them over its own output.
 */
import { isDeepStrictEqual } from 'node:util';
import { deserialize, serialize } from 'node:v8';
import { isPlainObject, kindOf } from '../protocol/plain.js';

/** A stored format. It has the shape of the output, and only the parts of it that are fixed. */
export type Pin =
  | string
  | number
  | boolean
  | null
  | { [name: string]: Pin }
  | ['date', number]
  | ['url', string]
  /** As `v8.serialize` writes it, in base64. */
  | ['clone', string]
  /** The schema made the `whole` of the array, or added to `items` that were sent. */
  | ['whole' | 'items', Run[]];

/** So many items in a row have this pin, or none. */
type Run = [count: number, pin?: Pin];
type Fields = Record<string, unknown>;

/**
 * The JSON text of the pins for `output`, if it needs any. `sent` must be a copy that the schema has not seen, and
 * `runAgain` is called only where a transform leaves open what comes from a default.
 */
export async function pinsOf(
  sent: unknown,
  output: unknown,
  runAgain: () => Promise<unknown>,
): Promise<string | undefined> {
  const first = new Search(false);
  const added = first.find(sent, output, undefined);
  if (!first.needsSecondRun) return added;
  const again = await runAgain();
  const pins = new Search(true).find(sent, output, again);
  if (isDeepStrictEqual(pins === undefined ? again : applyPins(again, JSON.parse(pins)), output)) return pins;
  // Chance has reached a value that was sent, or the order of some. Only all of the output is sure to fit together.
  return new Search(true).find(undefined, output, again);
}

/** A pin is left out where a newer schema has dropped its field or changed its type. */
export function applyPins(output: unknown, pin: Pin): unknown {
  if (isPlainObject(pin)) return applyToFields(output, pin);
  if (Array.isArray(pin) && (pin[0] === 'whole' || pin[0] === 'items')) return applyToItems(output, pin[0], pin[1]);
  const value = leafOf(pin);
  // It may be of a class that extends Date.
  if (kindOf(output) === 'Date' && kindOf(value) === 'Date' && Number(output) === Number(value)) return output;
  return isNothing(output) || value === null || kindOf(value) === kindOf(output) ? value : output;
}

/** Compares what was sent with what the schema put out. It builds text, which for many rows is far smaller. */
class Search {
  needsSecondRun = false;
  readonly #parents = new Set<object>();

  constructor(private readonly hasSecondRun: boolean) {}

  find(sent: unknown, output: unknown, again: unknown): string | undefined {
    if (output === sent || output === undefined || this.needsSecondRun) return undefined;
    const wasSent = !isNothing(sent);
    if (wasSent && typeof sent !== 'object') return this.#leaveOpen();
    if (typeof output !== 'object' || output === null) return scalarPin(output);
    if (Array.isArray(sent) && Array.isArray(output)) return this.#items('items', sent, output, again);
    if (isPlainObject(sent) && isPlainObject(output)) return this.#fields(sent, output, again);
    if (kindOf(output) === 'Date' && !Number.isNaN(Number(output))) return `["date",${Number(output)}]`;
    if (!this.hasSecondRun) return this.#leaveOpen();
    // What both runs share, such as a table or a connection, is a constant of the program.
    if (output === again || this.#parents.has(output)) return undefined;
    this.#parents.add(output);
    const pin = this.#made(sent, output, again);
    this.#parents.delete(output);
    return pin;
  }

  /** For an object that has no counterpart of its own kind in what was sent. */
  #made(sent: unknown, output: object, again: unknown): string | undefined {
    if (Array.isArray(output)) return isNothing(sent) ? this.#items('whole', [], output, again) : undefined;
    if (output instanceof URL) return JSON.stringify(['url', output.href]);
    if (kindOf(output) !== 'Object') return isNothing(sent) ? clonePin(output) : undefined;
    // Chance has named its fields, so pins by name would find none of them.
    if (isNothing(sent) && isPlainObject(again) && !isDeepStrictEqual(Object.keys(output), Object.keys(again)))
      return clonePin(output);
    const pin = this.#fields(isPlainObject(sent) ? sent : {}, output as Fields, again);
    return pin ?? (isNothing(sent) && isPlainObject(output) ? '{}' : undefined);
  }

  #fields(sent: Fields, output: Fields, again: unknown): string | undefined {
    let pins: string[] | undefined;
    for (const name of Object.keys(output)) {
      const given = Object.hasOwn(sent, name) ? sent[name] : undefined;
      const pin = this.find(given, output[name], (again as Fields | undefined)?.[name]);
      if (pin === undefined) continue;
      pins ??= [];
      pins.push(`${JSON.stringify(name)}:${pin}`);
    }
    return pins && `{${pins.join(',')}}`;
  }

  #items(kind: 'whole' | 'items', sent: unknown[], output: unknown[], again: unknown): string | undefined {
    if (kind === 'items' && sent.length !== output.length) this.#leaveOpen();
    const runs: { count: number; pin: string | undefined }[] = [];
    for (let index = 0; index < output.length; index++) {
      const pin = this.find(sent[index], output[index], (again as unknown[] | undefined)?.[index]);
      const last = runs.at(-1);
      if (last && last.pin === pin) last.count++;
      else runs.push({ count: 1, pin });
    }
    if (kind === 'items' && runs.every(({ pin }) => pin === undefined)) return undefined;
    return `["${kind}",[${runs.map(({ count, pin }) => (pin === undefined ? `[${count}]` : `[${count},${pin}]`))}]]`;
  }

  #leaveOpen(): undefined {
    this.needsSecondRun = !this.hasSecondRun;
  }
}

function scalarPin(value: unknown): string | undefined {
  if (typeof value === 'function' || typeof value === 'symbol') return undefined;
  const isJson =
    typeof value === 'number' ? Number.isFinite(value) && !Object.is(value, -0) : typeof value !== 'bigint';
  return isJson ? JSON.stringify(value) : clonePin(value);
}

/** Unset for a value that would not come back the same. */
function clonePin(value: unknown): string | undefined {
  try {
    const bytes = serialize(value);
    return isDeepStrictEqual(deserialize(bytes), value) ? `["clone","${bytes.toString('base64')}"]` : undefined;
  } catch {
    return undefined;
  }
}

function leafOf(pin: Pin): unknown {
  if (!Array.isArray(pin)) return pin;
  if (pin[0] === 'date') return new Date(pin[1]);
  return pin[0] === 'url' ? new URL(pin[1]) : deserialize(Buffer.from(pin[1] as string, 'base64'));
}

/** A plain object may be the schema's own default, so it is copied. An instance cannot be, and was made for this run. */
function applyToFields(output: unknown, pins: Record<string, Pin>): unknown {
  const entries = Object.entries(pins);
  if (isNothing(output)) return Object.fromEntries(entries.map(([name, pin]) => [name, applyPins(undefined, pin)]));
  if (typeof output !== 'object' || Array.isArray(output)) return output;
  let fixed = output as Fields;
  for (const [name, pin] of entries) {
    if (!Object.hasOwn(fixed, name)) continue;
    const value = applyPins(fixed[name], pin);
    if (Object.is(value, fixed[name])) continue;
    if (fixed === output && isPlainObject(output)) fixed = { ...output };
    Reflect.set(fixed, name, value);
  }
  return Object.isFrozen(output) ? Object.freeze(fixed) : fixed;
}

function applyToItems(output: unknown, kind: 'whole' | 'items', runs: Run[]): unknown {
  const items = output ?? [];
  if (!Array.isArray(items)) return output;
  // With another length, the pins might land on other rows than their own.
  if (kind === 'items' && items.length !== runs.reduce((sum, [count]) => sum + count, 0)) return output;
  const fixed: unknown[] = [];
  for (const [count, pin] of runs) {
    for (let left = count; left > 0; left--) {
      const item: unknown = items[fixed.length];
      fixed.push(pin === undefined ? item : applyPins(item, pin));
    }
  }
  return Object.isFrozen(items) ? Object.freeze(fixed) : fixed;
}

function isNothing(value: unknown): value is null | undefined {
  return value === undefined || value === null;
}
