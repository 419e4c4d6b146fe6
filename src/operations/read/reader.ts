import { clearImmediate, setImmediate } from 'node:timers';
import type { OperationRecord, Store } from '../../store/store.js';

type Include = Parameters<Store['get']>[1];

const MAX_IDS = 32;
/** Limits a batch that includes inputs or results, assuming that each is as large as `--max-body`. */
const MAX_BYTES = 128 * 2 ** 20;

interface Batch {
  ids: string[];
  records: Promise<(OperationRecord | undefined)[]>;
  send(): void;
}

/**
 * Batches the reads of single operations over one turn of the event loop. Workers settle in batches, so many waiters
 * wake together, and one store call serves them all. A caller never shares a read that began before it asked.
 */
export class Reader {
  /** The open batches, keyed by whether they include inputs and results. */
  readonly #gathering = new Map<number, Batch>();
  #closing = false;

  constructor(
    private readonly store: Store,
    private readonly maxBodyBytes: number,
  ) {}

  async get(id: string, include: Include): Promise<OperationRecord | undefined> {
    const kind = (include?.input ? 1 : 0) + (include?.result ? 2 : 0);
    const { ids, records, send } = this.#gathering.get(kind) ?? this.#begin(kind, include);
    const count = ids.push(id);
    const isFull = count === MAX_IDS || (kind > 0 && (count + 1) * this.maxBodyBytes > MAX_BYTES);
    if (isFull || this.#closing) send();
    return (await records)[count - 1];
  }

  /** Sends every read at once from now on, since the store may close before the next turn of the event loop. */
  close(): void {
    this.#closing = true;
    for (const { send } of this.#gathering.values()) send();
  }

  #begin(kind: number, include: Include): Batch {
    const ids: string[] = [];
    let send!: () => void;
    const records: Batch['records'] = new Promise((resolve) => {
      const turn = setImmediate(() => send());
      send = () => {
        clearImmediate(turn);
        this.#gathering.delete(kind);
        resolve(this.store.get(ids, include));
      };
    });
    this.#gathering.set(kind, { ids, records, send });
    return { ids, records, send };
  }
}
