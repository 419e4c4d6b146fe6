/** Throwaway Redis and Valkey servers. */
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Redis, type RedisOptions } from 'ioredis';
import { type Defer, findFromCondaForge, findProgram, freePorts, newFolder, PATH, startProgram } from './program.js';

/** Each answers its program's path, or warns that tests will be skipped. */
export const findRedis = () => findProgram('Redis', 'redis-server', PATH, 'apt-get install redis-server');
export const findRedis8 = () => findFromCondaForge('Redis 8', 'redis-8', 'redis-server', 'redis-server=8');
export const findValkey = () => findFromCondaForge('Valkey', 'valkey', 'valkey-server', 'valkey-server');

export interface RedisSetup {
  program?: string;
  /** Lines of redis.conf, which override ours. */
  config?: string[] | ((port: number) => string[]);
  sentinel?: boolean;
}

/** It syncs every write to an append-only file, unless `config` says otherwise. */
export async function startRedis(defer: Defer, { program = findRedis(), config = [], sentinel }: RedisSetup = {}) {
  const folder = newFolder(defer);
  const [port] = await freePorts(1);
  const file = join(folder, 'redis.conf');
  const data = sentinel ? [] : ['save ""', 'appendonly yes', 'appendfsync always', 'repl-diskless-sync-delay 0'];
  const given = typeof config === 'function' ? config(port) : config;
  writeFileSync(file, ['bind 127.0.0.1', `port ${port}`, `dir "${folder}"`, ...data, ...given, ''].join('\n'));

  async function start() {
    const started = startProgram(program as string, [file, ...(sentinel ? ['--sentinel'] : [])], defer);
    await started.printed(/Ready to accept connections|\+monitor/);
    return started;
  }

  let server = await start();
  const kill = async () => void (await server.stop('SIGKILL'));
  return {
    url: `redis://127.0.0.1:${port}`,
    port,
    kill,
    /** On the same data and port, after a kill if it is still running. */
    async restart() {
      await kill();
      server = await start();
    },
    freeze: () => server.signal('SIGSTOP'),
    thaw: () => server.signal('SIGCONT'),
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

/** For a test that makes thousands of writes, one after another, and never kills its server. */
export async function startUnsyncedRedis(defer: Defer, program?: string) {
  const server = await startRedis(defer, { program, config: ['appendfsync everysec'] });
  return { ...server, url: `${server.url}?volatile=true` };
}

export type RedisServer = Awaited<ReturnType<typeof startRedis>>;
