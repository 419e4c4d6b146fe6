/** A value with so many parts that a schema's list of what is wrong with them could fill the memory. */
import { isPlainObject } from '../protocol/plain.js';

/** An array or an object with more values than this in it, at any depth, is large. A sample has about as many. */
const LARGE = 2000;
/** A container with up to this many entries may be a tuple or a struct, so samples keep each entry in its place. */
const FEW_ENTRIES = 64;
const ROWS_PER_PROXY = 100;
/** Deeper than any input. A result that is deeper still may be circular. */
const DEEPEST = 200;

export type Key = string | number;
export type Container = Record<Key, unknown>;

/** A value that is cut down to a few of its rows. */
export interface Sample {
  value: unknown;
  /** Maps a path in the sample to the whole value. Undefined if the path leads to something that sampling changed. */
  locate(path: PropertyKey[]): PropertyKey[] | undefined;
}

export class LargeValue {
  private constructor(
    readonly value: Container,
    /** How many values it has, at any depth. */
    readonly count: number,
    private readonly large: Set<unknown>,
  ) {}

  static of(value: unknown): LargeValue | undefined {
    if (!isContainer(value)) return undefined;
    const large = new Set<unknown>();
    const count = countValues(value, large);
    return count > LARGE && Number.isFinite(count) ? new LargeValue(value, count, large) : undefined;
  }

  /**
   * A copy of the value with a proxy around each large array and object. Every hundredth row gets a proxy too, for a
   * schema that first moves the rows to an array of its own.
   */
  watched(handler: ProxyHandler<Container>, container: Container = this.value): Container {
    const copy = (Array.isArray(container) ? container.slice() : { ...container }) as Container;
    let rows = 0;
    for (const key of keysOf(copy)) {
      const child = copy[key];
      if (this.large.has(child)) copy[key] = this.watched(handler, child as Container);
      else if (isContainer(child) && ++rows % ROWS_PER_PROXY === 0) copy[key] = new Proxy(child, handler);
    }
    return new Proxy(copy, handler);
  }

  /** Together, the samples hold every row once, in order. */
  *samples(container: Container = this.value): Generator<Sample> {
    const skeleton = skeletonOf(container);
    let rows = new Map<Key, unknown>();
    let size = 0;
    for (const key of keysOf(container)) {
      const child = container[key];
      const isLarge = this.large.has(child);
      if (rows.size > 0 && (isLarge || size >= LARGE)) {
        yield sampleOf(container, skeleton, rows);
        [rows, size] = [new Map(), 0];
      }
      if (isLarge) {
        for (const inner of this.samples(child as Container))
          yield sampleOf(container, skeleton, new Map([[key, inner.value]]), inner);
      } else {
        rows.set(key, child);
        size += countValues(child);
      }
    }
    if (rows.size > 0) yield sampleOf(container, skeleton, rows);
  }
}

function isContainer(value: unknown): value is Container {
  return Array.isArray(value) || isPlainObject(value);
}

function keysOf(container: Container): Iterable<Key> {
  return Array.isArray(container) ? container.keys() : Object.keys(container);
}

/** Returns Infinity for a value that is too deep. It adds each large container to `large`. */
export function countValues(value: unknown, large?: Set<unknown>, depth = 0): number {
  if (!isContainer(value)) return 1;
  if (depth > DEEPEST) return Number.POSITIVE_INFINITY;
  let count = 1;
  for (const child of Array.isArray(value) ? value : Object.values(value)) {
    count += countValues(child, large, depth + 1);
    if (count === Number.POSITIVE_INFINITY) return count;
  }
  if (count > LARGE) large?.add(value);
  return count;
}

/** What every sample keeps of a tuple or a struct: its scalars, which may say what kind it is, and its shape. */
function skeletonOf(container: Container): [Key, unknown][] | undefined {
  if ((Array.isArray(container) ? container : Object.keys(container)).length > FEW_ENTRIES) return undefined;
  const emptied = (child: unknown): unknown => (Array.isArray(child) ? [] : isContainer(child) ? {} : child);
  return Array.from(keysOf(container), (key) => [key, emptied(container[key])]);
}

function sampleOf(
  container: Container,
  skeleton: [Key, unknown][] | undefined,
  rows: Map<Key, unknown>,
  inner?: Sample,
): Sample {
  const entries = skeleton ? new Map([...skeleton, ...rows]) : rows;
  const keys = [...entries.keys()];
  const isArray = Array.isArray(container);
  return {
    value: isArray ? [...entries.values()] : Object.fromEntries(entries),
    locate([first, ...rest]) {
      const key = first === undefined ? undefined : isArray ? keys[Number(first)] : String(first);
      if (key === undefined || !rows.has(key)) return undefined;
      const within = inner ? inner.locate(rest) : rest;
      return within && [key, ...within];
    },
  };
}
