/**
 * Stops a schema check that is filling the heap. A Standard Schema lists every issue and cannot be asked for fewer, so
 * the value is wrapped in proxies that throw once the budget is spent. A `vm` timeout is no use: one that fires inside
 * `Promise.all` leaves V8 with minutes of work.
 */
import { isProxy } from 'node:util/types';
import { getHeapStatistics } from 'node:v8';
import { type Container, countValues, type LargeValue } from './large-value.js';

/** A check that passes keeps about one copy of each value. One that fails keeps several times that for each issue. */
const BYTES_PER_VALUE = 100;
const READS_PER_MEASURE = 32;

export const OVER_BUDGET: unique symbol = Symbol('over budget');

/** The heap may grow by `spareBytes`, plus a little for each value read. `check` gets a value with proxies in it. */
export async function withinBudget<Result>(
  large: LargeValue,
  spareBytes: number,
  check: (value: unknown) => Result | Promise<Result>,
): Promise<Result | typeof OVER_BUDGET> {
  const watch = new HeapWatch(large.count, spareBytes);
  const value = large.watched(watch);
  watch.isOn = true;
  try {
    const result = await check(value);
    return watch.isOver ? OVER_BUDGET : result;
  } catch (error) {
    if (watch.isOver) return OVER_BUDGET;
    throw error;
  } finally {
    watch.isOn = false;
  }
}

class HeapWatch implements ProxyHandler<Container> {
  isOn = false;
  isOver = false;
  #lowest = Number.POSITIVE_INFINITY;
  #reads = 0;
  #valuesRead = 0;

  constructor(
    private readonly values: number,
    private readonly spareBytes: number,
  ) {}

  get(target: Container, key: string): unknown {
    if (this.isOver) throw new Error('The check is past its budget.');
    const child = target[key];
    if (!this.isOn || key === 'length') return child;
    if (!isProxy(child)) this.#valuesRead += countValues(child);
    if (this.#reads++ % READS_PER_MEASURE === 0) this.#measure();
    return child;
  }

  /** Ends an array's `map` without a throw, which would leave the promises that it had made unhandled. */
  has(target: Container, key: string): boolean {
    return !this.isOver && key in target;
  }

  /** Measures growth from the heap's lowest point, since garbage from before the check may be collected. */
  #measure(): void {
    const used = getHeapStatistics().used_heap_size;
    this.#lowest = Math.min(this.#lowest, used);
    this.isOver = used - this.#lowest > this.spareBytes + BYTES_PER_VALUE * Math.min(this.#valuesRead, this.values);
  }
}
