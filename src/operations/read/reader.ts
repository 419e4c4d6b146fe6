import { clearImmediate, setImmediate } from 'node:timers';
import type { OperationRecord, Store } from '../../store/store.js';

type Include = Parameters<Store['get']>[1];

const MAX_IDS = 32;
/** The store answers a batch whole, so one with inputs or results is cut to fit this, were each as large as it may be. */
const MAX_BYTES = 128 * 2 ** 20;

interface Batch {
  ids: string[];
  records: Promise<(OperationRecord | undefined)[]>;
  send(): void;
}

/**
 * Reads of one operation, gathered over a turn of the event loop. Another process ends its work in batches, so those who
 * wait for it wake together, and one call of the store serves many. No read begins before it was asked for.
 */
export class Reader {
  /** By what they include. */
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

  /** The store may be closed before the next turn, so from now on no read waits for one. */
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
