/**
 * The driver's search through sentinels, with TLS options for each host. The stock connector uses the same options for
 * all sentinels, picks the primary's options before it knows the host, and drops the reason why a sentinel failed.
 */
import { type Redis, type RedisOptions, SentinelConnector } from 'ioredis';
import type { Endpoint } from './address.js';
import type { TlsFor } from './tls.js';

/** The driver's types call these private. `test/redis/tls.test.ts` fails if a release stops calling them. */
interface Steps {
  connectToSentinel(sentinel: Endpoint, options?: RedisOptions): Redis;
  /** The result is passed to `tls.connect` or `net.connect`. */
  resolveMaster(sentinel: Redis): Promise<Endpoint | null>;
}

const Base = SentinelConnector as unknown as new (options: unknown) => Steps;

export function sentinelConnector(tlsFor: TlsFor): RedisOptions['Connector'] {
  class Connector extends Base {
    override connectToSentinel(sentinel: Endpoint, options?: RedisOptions): Redis {
      return super.connectToSentinel(sentinel, { ...options, tls: tlsFor(sentinel) });
    }

    override async resolveMaster(sentinel: Redis): Promise<Endpoint | null> {
      let cause: unknown;
      sentinel.once('error', (error) => {
        cause = error;
      });
      const primary = await super.resolveMaster(sentinel).catch((error: unknown) => Promise.reject(cause ?? error));
      return primary && { ...tlsFor(primary), ...primary };
    }
  }
  return Connector as unknown as RedisOptions['Connector'];
}
