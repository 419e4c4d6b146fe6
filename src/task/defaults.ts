/**
 * Freezes a schema's defaults, such as a random id or the time, when an operation is accepted. The input is stored as
 * it was sent, since the schema's output may not be JSON and a transform may not be safe to apply twice. The values
 * that the schema added are stored beside it as "pins". Each attempt runs the schema again and applies the pins on top.
 */
import { isDeepStrictEqual } from 'node:util';
import { deserialize, serialize } from 'node:v8';
import { isPlainObject, kindOf } from '../protocol/plain.js';

/** A stored format. It mirrors the shape of the schema's output, but holds only the pinned values. */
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
  /** `whole`: the schema created the array. `items`: it added values to the items that were sent. */
  | ['whole' | 'items', Run[]];

/** Run-length encoding: `count` consecutive items have this pin, or none. */
type Run = [count: number, pin?: Pin];
type Fields = Record<string, unknown>;

/**
 * The pins for `output` as JSON text, if it needs any. `sent` must be a copy that the schema has not seen. `runAgain`
 * is called only if a transform makes it unclear which values come from defaults. `requireRoom` is given the length
 * of the pins as they grow, and may throw, since a small input can have defaults that would fill the heap.
 */
export async function pinsOf(
  sent: unknown,
  output: unknown,
  runAgain: () => Promise<unknown>,
  requireRoom: (length: number) => void,
): Promise<string | undefined> {
  const first = new PinFinder(false, requireRoom);
  const added = first.find(sent, output, undefined);
  if (!first.needsSecondRun) return added;
  const again = await runAgain();
  const pins = new PinFinder(true, requireRoom).find(sent, output, again);
  if (isDeepStrictEqual(pins === undefined ? again : applyPins(again, JSON.parse(pins)), output)) return pins;
  // A random transform changed or reordered values that were sent. Only pinning the whole output keeps it consistent.
  return new PinFinder(true, requireRoom).find(undefined, output, again);
}

/** Ignores a pin if a newer schema has dropped its field or changed its type. */
export function applyPins(output: unknown, pin: Pin): unknown {
  if (isPlainObject(pin)) return applyToFields(output, pin);
  if (Array.isArray(pin) && (pin[0] === 'whole' || pin[0] === 'items')) return applyToItems(output, pin[0], pin[1]);
  const value = leafOf(pin);
  // Keeps an equal output, which may be of a subclass of Date.
  if (kindOf(output) === 'Date' && kindOf(value) === 'Date' && Number(output) === Number(value)) return output;
  return isNullish(output) || value === null || kindOf(value) === kindOf(output) ? value : output;
}

/** Compares what was sent with the schema's output. It builds JSON text, which is smaller than objects. */
class PinFinder {
  needsSecondRun = false;
  readonly #parents = new Set<object>();

  constructor(
    private readonly hasSecondRun: boolean,
    private readonly requireRoom: (length: number) => void,
  ) {}

  find(sent: unknown, output: unknown, again: unknown): string | undefined {
    if (output === sent || output === undefined || this.needsSecondRun) return undefined;
    const wasSent = !isNullish(sent);
    if (wasSent && typeof sent !== 'object') return this.#requestSecondRun();
    if (typeof output !== 'object' || output === null) return scalarPin(output);
    if (Array.isArray(sent) && Array.isArray(output)) return this.#items('items', sent, output, again);
    if (isPlainObject(sent) && isPlainObject(output)) return this.#fields(sent, output, again);
    if (kindOf(output) === 'Date' && !Number.isNaN(Number(output))) return `["date",${Number(output)}]`;
    if (!this.hasSecondRun) return this.#requestSecondRun();
    // An object that both runs return, such as a lookup table or a connection, is a constant and needs no pin.
    if (output === again || this.#parents.has(output)) return undefined;
    this.#parents.add(output);
    const pin = this.#created(sent, output, again);
    this.#parents.delete(output);
    return pin;
  }

  /** For an object that has no counterpart of its own kind in what was sent. */
  #created(sent: unknown, output: object, again: unknown): string | undefined {
    if (Array.isArray(output)) return isNullish(sent) ? this.#items('whole', [], output, again) : undefined;
    if (output instanceof URL) return JSON.stringify(['url', output.href]);
    if (kindOf(output) !== 'Object') return isNullish(sent) ? clonePin(output) : undefined;
    // Its keys are random, so pins by name would match nothing in the next run.
    if (isNullish(sent) && isPlainObject(again) && !isDeepStrictEqual(Object.keys(output), Object.keys(again)))
      return clonePin(output);
    const pin = this.#fields(isPlainObject(sent) ? sent : {}, output as Fields, again);
    return pin ?? (isNullish(sent) && isPlainObject(output) ? '{}' : undefined);
  }

  #fields(sent: Fields, output: Fields, again: unknown): string | undefined {
    let pins: string[] | undefined;
    let length = 0;
    for (const name of Object.keys(output)) {
      const given = Object.hasOwn(sent, name) ? sent[name] : undefined;
      const pin = this.find(given, output[name], (again as Fields | undefined)?.[name]);
      if (pin === undefined) continue;
      length += pin.length;
      this.requireRoom(length);
      pins ??= [];
      pins.push(`${JSON.stringify(name)}:${pin}`);
    }
    return pins && `{${pins.join(',')}}`;
  }

  #items(kind: 'whole' | 'items', sent: unknown[], output: unknown[], again: unknown): string | undefined {
    if (kind === 'items' && sent.length !== output.length) this.#requestSecondRun();
    const runs: { count: number; pin: string | undefined }[] = [];
    let length = 0;
    for (let index = 0; index < output.length; index++) {
      const pin = this.find(sent[index], output[index], (again as unknown[] | undefined)?.[index]);
      const last = runs.at(-1);
      if (last && last.pin === pin) {
        last.count++;
        continue;
      }
      runs.push({ count: 1, pin });
      length += pin?.length ?? 0;
      this.requireRoom(length);
    }
    if (kind === 'items' && runs.every(({ pin }) => pin === undefined)) return undefined;
    return `["${kind}",[${runs.map(({ count, pin }) => (pin === undefined ? `[${count}]` : `[${count},${pin}]`))}]]`;
  }

  #requestSecondRun(): undefined {
    this.needsSecondRun = !this.hasSecondRun;
  }
}

function scalarPin(value: unknown): string | undefined {
  if (typeof value === 'function' || typeof value === 'symbol') return undefined;
  const isJson =
    typeof value === 'number' ? Number.isFinite(value) && !Object.is(value, -0) : typeof value !== 'bigint';
  return isJson ? JSON.stringify(value) : clonePin(value);
}

/** Undefined for a value that does not survive serialization. */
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

/** Copies a plain object, which may be the schema's shared default. A class instance is new, so it is mutated. */
function applyToFields(output: unknown, pins: Record<string, Pin>): unknown {
  const entries = Object.entries(pins);
  if (isNullish(output)) return Object.fromEntries(entries.map(([name, pin]) => [name, applyPins(undefined, pin)]));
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
  // If the length has changed, the pins might be applied to the wrong rows.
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

function isNullish(value: unknown): value is null | undefined {
  return value === undefined || value === null;
}
