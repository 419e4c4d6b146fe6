/** The host is the worker that some code runs under. A `createRaincheck` in that code uses its settings and store. */
import { AsyncLocalStorage } from 'node:async_hooks';
import type { ErrorCode } from '../protocol/errors.js';
import type { Store } from '../store/store.js';
import { currentAttempt } from '../task/current-attempt.js';

/** It can pass between two copies of this package, so once released, a verb keeps its name and arguments. */
export interface StoreCall {
  verb:
    | 'write'
    | 'act'
    | 'get'
    | 'ended'
    | 'attempts'
    | 'list'
    | 'resizeGates'
    | 'readJournal'
    | 'readJournals'
    | 'counts'
    | 'putRecords'
    | 'readRecords'
    | 'linger';
  values: unknown[];
}

export type StoreAnswer = { storeId: string; value: unknown } | { error: { code?: ErrorCode; message: string } };
export type CallStore = (call: StoreCall) => Promise<StoreAnswer>;

export const NO_STORE_HERE =
  'A remote worker has no store for createRaincheck to use. Use ctx.submit or ctx.call, or raincheck/client with a key.';

export interface Host {
  /** Its core settings, which only `app/` reads. */
  settings: object;
  /** It reaches only a gateway, and its `callStore` answers nothing but `linger`. */
  isRemote?: boolean;
  /** Unset until it has opened its store. */
  callStore?: CallStore;
  /** Set only within the worker's own process. */
  acceptWithin?: Store['acceptWithin'];
}

/** The state is global, since a tasks file may import a different copy of this package than the worker did. */
const KEY = Symbol.for('raincheck.hosts');
const shared = globalThis as { [KEY]?: { process?: Host; loading: AsyncLocalStorage<Host>; loads: number } };
shared[KEY] ??= { loading: new AsyncLocalStorage(), loads: 0 };
const hosts = shared[KEY];

export function currentHost(): Host | undefined {
  return (currentAttempt.getStore()?.resources.host as Host | undefined) ?? hosts.loading.getStore() ?? hosts.process;
}

/** For a process that Raincheck owns: `serve`, `work` or a handler process. */
export function setProcessHost(host: Host): void {
  hosts.process = host;
}

/** For a tasks file that is loaded within someone else's program. */
export async function loadUnder<Value>(host: Host, load: () => Promise<Value>): Promise<Value> {
  hosts.loads++;
  try {
    return await hosts.loading.run(host, load);
  } finally {
    // An enabled AsyncLocalStorage slows every promise in the process.
    if (--hosts.loads === 0) hosts.loading.disable();
  }
}
