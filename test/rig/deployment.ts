import { randomBytes } from 'node:crypto';
import { join } from 'node:path';
import { inject } from 'vitest';
import { apiAt } from './api.js';
import { type Launch, launch, ROOT, tempFolder, untilTestEnds } from './process.js';

export const TASKS = join(ROOT, 'test/fixtures/tasks.ts');

/** The suite runs once on each store: see the projects of `vitest.config.ts`. */
export const STORE_KIND: 'sqlite' | 'postgres' | 'redis' = inject('storeKind') ?? 'sqlite';

export interface DeploymentOptions extends Pick<Launch, 'env' | 'defer'> {
  /** With `null`, there is no tasks file. */
  tasks?: string | null;
  /** The store's URL. Default: the vitest project's Postgres or Redis, or else a new SQLite file. */
  store?: string;
}

/** One store and one files folder, for any number of `serve` and `work` processes. */
export async function deployment(options: DeploymentOptions = {}) {
  const { tasks = TASKS, env, defer = untilTestEnds } = options;
  const folder = tempFolder(defer);
  const files = join(folder, 'files');
  const store: string = options.store ?? inject('store') ?? `sqlite:${join(folder, 'store.db')}`;
  const namespace = env?.RAINCHECK_NAMESPACE ?? `test_${randomBytes(6).toString('hex')}`;
  // Tests poll far faster than a caller should, so the throttle is off unless one asks for it.
  const shared = {
    RAINCHECK_STORE: store,
    RAINCHECK_NAMESPACE: namespace,
    RAINCHECK_FILES: files,
    RAINCHECK_POLL_LIMIT: '0',
    ...env,
  };
  const file = tasks === null ? [] : [tasks];
  const start = (args: string[]) => launch(args, { cwd: folder, env: shared, defer });

  return {
    folder,
    files,
    store,
    namespace,
    async serve(...flags: string[]) {
      const server = start(['serve', ...file, '--port', '0', ...flags]);
      return { ...server, ...apiAt(await server.ready()), folder, files };
    },
    async work(...flags: string[]) {
      const worker = start(['work', ...file, ...flags]);
      await worker.ready();
      return worker;
    },
  };
}

export type Server = Awaited<ReturnType<Awaited<ReturnType<typeof deployment>>['serve']>>;

/** Runs `serve`, with its built-in worker and an empty store, until the test ends. */
export async function serve(...flags: string[]): Promise<Server> {
  return (await deployment()).serve(...flags);
}

export { scope as fileScope } from '../services/program.js';
