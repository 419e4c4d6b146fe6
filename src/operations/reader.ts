import type { OperationRecord, Store } from '../store/store.js';

type Include = Parameters<Store['get']>[1];

/** Each may have a result of `--max-body`, and the store answers them all at once. */
const MOST_IDS = 32;

interface Batch {
  ids: string[];
  records: Promise<(OperationRecord | undefined)[]>;
}

/**
 * Reads of one operation, gathered over a turn of the event loop. Another process ends its work in batches, so those who
 * wait for it wake together, and one call of the store serves many. No read begins before it was asked for.
 */
export class Reader {
  /** By what they include. */
  readonly #gathering = new Map<number, Batch>();

  constructor(private readonly store: Store) {}

  async get(id: string, include: Include): Promise<OperationRecord | undefined> {
    const kind = (include?.input ? 1 : 0) + (include?.result ? 2 : 0);
    const { ids, records } = this.#gathering.get(kind) ?? this.#begin(kind, include);
    const place = ids.push(id) - 1;
    if (ids.length === MOST_IDS) this.#gathering.delete(kind);
    return (await records)[place];
  }

  #begin(kind: number, include: Include): Batch {
    const ids: string[] = [];
    const records = new Promise((resolve) => setImmediate(resolve)).then(() => {
      if (this.#gathering.get(kind)?.ids === ids) this.#gathering.delete(kind);
      return this.store.get(ids, include);
    });
    this.#gathering.set(kind, { ids, records });
    return { ids, records };
  }
}
