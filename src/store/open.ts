/** Opens a store by its URL. A driver is loaded only when its URL is used. */
import { resolve } from 'node:path';
import { SetupError } from '../protocol/errors.js';
import type { Store, StoreOptions, Transactor } from './store.js';

interface StoreKind {
  /** Which processes can share it. */
  sharedWithin: 'process' | 'machine' | 'network';
  open(options: StoreOptions): Promise<Store>;
  /** A string is the reason why this store has no `ctx.transaction`. */
  transactor: ((options: StoreOptions) => Promise<Transactor>) | string;
  /** `acceptWithin` with no open store. Only SQLite needs it, where opening would wait for the caller's own lock. */
  acceptor?(namespace: string, storeId: string): Promise<NonNullable<Store['acceptWithin']>>;
}

export function storeAt(url: string): StoreKind {
  const [, scheme = '', rest = ''] = /^([a-z][a-z0-9+]*):(.*)$/is.exec(url) ?? [];
  if (url === 'memory:' || url === 'sqlite::memory:') {
    return {
      sharedWithin: 'process',
      open: async (options) => (await import('./sqlite/index.js')).openMemoryStore(options),
      transactor: 'ctx.transaction needs a SQL store, and this one is memory:. Use SQLite or Postgres for --store.',
    };
  }
  if (scheme === 'sqlite' && rest) {
    const path = resolve(rest.replace(/^\/\//, ''));
    return {
      sharedWithin: 'machine',
      open: async (options) => (await import('./sqlite/index.js')).openSqliteStore(path, options),
      transactor: async (options) => (await import('./sqlite/transactor.js')).openSqliteTransactor(path, options),
      async acceptor(namespace, storeId) {
        const callers = new (await import('./sqlite/accept-within.js')).CallerConnections(namespace, storeId);
        return async (transaction, submission) => callers.accept(transaction, submission, Date.now());
      },
    };
  }
  if (scheme === 'postgres' || scheme === 'postgresql') {
    return {
      sharedWithin: 'network',
      open: async (options) => (await import('./postgres/index.js')).openPostgresStore(url, options),
      transactor: async (options) => (await import('./postgres/transactor.js')).openPostgresTransactor(url, options),
    };
  }
  if (/^rediss?(\+sentinel|\+cluster)?$/.test(scheme)) {
    return {
      sharedWithin: 'network',
      open: async (options) => (await import('./redis/index.js')).openRedisStore(url, options),
      transactor:
        'ctx.transaction needs a SQL store, since Redis cannot roll back. Use SQLite or Postgres for --store.',
    };
  }
  // Only the scheme is shown, since the rest may hold a password.
  const found = scheme ? `There is no store for "${scheme}:${rest && '…'}".` : '--store is not a URL.';
  throw new SetupError(`${found} Use sqlite:PATH, postgres://…, redis://… or memory:.`);
}
