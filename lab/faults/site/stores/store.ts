import type { Defer } from '../../../../test/services/program.js';
import type { TcpProxy } from '../../../../test/services/proxy.js';
import type { FaultKind } from '../../fault.js';
import type { Clock } from '../clock.js';

export const LEDGER = 'CREATE TABLE ledger (id text, attempt int)';

export interface StoreSite {
  /** Returns the store's URL for one gateway or worker, and the proxy that the URL points to, if any. */
  connect(): Promise<{ url: string; link?: TcpProxy }>;
  /** The faults of its servers and disks. Only one runs at a time. */
  faults: FaultKind[];
  /** Patterns that match the raw bytes of a request that commits. */
  commits?: RegExp[];
  /** The store's clock. If it has a `path`, every gateway and worker uses it too. */
  clock?: Clock & { path?: string };
  /** Reads the rows that handlers wrote in `ctx.transaction`. Unset if the store has no transactions. */
  ledger?(): Promise<{ id: string; attempt: number }[]>;
  /** Describes the store's faults that cannot be injected on this machine. */
  skipped?: string;
}

/** `logs` is a folder that is kept with the history. */
export type OpenStore = (defer: Defer, logs: string) => Promise<StoreSite>;
