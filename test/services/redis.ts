/** Throwaway Redis and Valkey servers. */
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Redis, type RedisOptions } from 'ioredis';
import {
  type Defer,
  findFromCondaForge,
  findProgram,
  freePorts,
  newFolder,
  PATH,
  serverControls,
  startProgram,
} from './program.js';

export const findRedis = () => findProgram('Redis', 'redis-server', PATH, 'apt-get install redis-server');
export const findRedis8 = () => findFromCondaForge('Redis 8', 'redis-8', 'redis-server', 'redis-server=8');
export const findValkey = () => findFromCondaForge('Valkey', 'valkey', 'valkey-server', 'valkey-server');

export interface RedisSetup {
  program?: string;
  /** Lines of redis.conf, which override the defaults in `startRedis`. */
  config?: string[] | ((port: number) => string[]);
  sentinel?: boolean;
  /** The folder for its data. Default: a new one. */
  data?: string;
  /** Extra environment variables for the server. */
  env?: Record<string, string>;
}

/** Starts a server that fsyncs every write to an append-only file, unless `config` overrides that. */
export async function startRedis(defer: Defer, setup: RedisSetup = {}) {
  const { program = findRedis(), config = [], sentinel, data = newFolder(defer), env } = setup;
  const [port] = await freePorts(1);
  const file = join(newFolder(defer), 'redis.conf');
  const durable = sentinel ? [] : ['save ""', 'appendonly yes', 'appendfsync always', 'repl-diskless-sync-delay 0'];
  const given = typeof config === 'function' ? config(port) : config;
  writeFileSync(file, ['bind 127.0.0.1', `port ${port}`, `dir "${data}"`, ...durable, ...given, ''].join('\n'));

  const server = serverControls(
    data,
    () =>
      startProgram(program as string, [file, ...(sentinel ? ['--sentinel'] : [])], defer, {
        env: { ...process.env, ...env },
      }),
    ({ printed }) => printed(/Ready to accept connections|\+monitor/),
  );
  await server.restart();
  return {
    ...server,
    url: `redis://127.0.0.1:${port}`,
    port,
    /** Runs one command, on a connection of its own. */
    async call(command: string[], options?: RedisOptions) {
      const plain = { host: '127.0.0.1', port, retryStrategy: null, enableReadyCheck: false };
      const client = new Redis({ ...plain, ...options }).on('error', () => {});
      try {
        return await client.call(command[0], command.slice(1));
      } finally {
        client.disconnect();
      }
    },
  };
}

/** Writes nothing to disk, where other tests can stall it, for one that makes thousands of writes and never kills it. */
export async function startUnsyncedRedis(defer: Defer, program?: string) {
  const server = await startRedis(defer, { program, config: ['appendonly no'] });
  return { ...server, url: `${server.url}?volatile=true` };
}

export type RedisServer = Awaited<ReturnType<typeof startRedis>>;
