/** One store, on which a command starts processes of either build. */
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { apiAt } from '../../../test/rig/api.js';
import { startRaincheck } from '../../../test/rig/raincheck.js';
import { startPostgres } from '../../../test/services/postgres.js';
import { type Defer, newFolder, scope } from '../../../test/services/program.js';
import { startRedis } from '../../../test/services/redis.js';
import { releaseWith } from './release.js';

export const TASKS = fileURLToPath(new URL('tasks.mjs', import.meta.url));
export const ADMIN_KEY = 'the-key-of-the-admin';
export const TENANT = { name: 'acme', key: 'the-key-of-the-tenant' };

export const STORES: Record<string, (defer: Defer) => Promise<{ url: string }>> = {
  sqlite: async (defer) => ({ url: `sqlite:${join(newFolder(defer), 'store.db')}` }),
  postgres: (defer) => startPostgres(defer),
  redis: (defer) => startRedis(defer),
};

async function openStage(store: string, defer: Defer) {
  const folder = newFolder(defer);
  const builds = { old: await releaseWith(TASKS, defer), new: { cli: undefined, tasks: TASKS } };
  const env = {
    UPGRADE_FOLDER: folder,
    RAINCHECK_STORE: (await STORES[store](defer)).url,
    RAINCHECK_FILES: join(folder, 'files'),
    RAINCHECK_KEYS: `${TENANT.name}:${TENANT.key}`,
    RAINCHECK_ADMIN_KEY: ADMIN_KEY,
    RAINCHECK_POLL_LIMIT: '0',
    RAINCHECK_GRACE: '200ms',
  };
  type Build = keyof typeof builds;
  const run = (build: Build, ...args: string[]) => startRaincheck(args, defer, { cli: builds[build].cli, env });
  return {
    store,
    folder,
    env,
    run,
    async worker(build: Build, ...flags: string[]) {
      const worker = run(build, 'work', builds[build].tasks, '--workers', '1', ...flags);
      await worker.ready();
      return worker;
    },
    async gateway(build: Build) {
      const gateway = run(build, 'serve', builds[build].tasks, '--port', '0', '--workers', '0');
      return { ...gateway, ...apiAt(await gateway.ready()).as(ADMIN_KEY) };
    },
  };
}

export type Stage = Awaited<ReturnType<typeof openStage>>;

/** Plays on each store in turn, and stops what it started, even after a failure or a Ctrl-C. */
export async function onEachStore(stores: string[], play: (stage: Stage) => Promise<void>): Promise<void> {
  const { defer, cleanUp } = scope();
  for (const name of ['SIGINT', 'SIGTERM']) process.once(name, () => cleanUp().finally(() => process.exit(1)));
  for (const store of stores) await openStage(store, defer).then(play).finally(cleanUp);
}
