import { fileURLToPath } from 'node:url';
import { startRaincheck } from '../../../test/rig/raincheck.js';

const STALL = fileURLToPath(new URL('stall-migration.cjs', import.meta.url));
const LIMIT_MS = 120_000;

/**
 * Starts a worker of this checkout, and kills it while its migration's transaction is open, with every change made and
 * every lock held. Redis has no migration, so there it is killed once it has opened the store. It rejects if the worker
 * ends before that, as it does while the store is down.
 */
export async function killInMigration(tasks: string, env: NodeJS.ProcessEnv): Promise<void> {
  const NODE_OPTIONS = `${env.NODE_OPTIONS ?? ''} --require ${JSON.stringify(STALL)}`;
  const options = { env: { ...env, NODE_OPTIONS }, detached: true, timeout: LIMIT_MS, killSignal: 'SIGKILL' as const };
  const worker = startRaincheck(['work', tasks], () => undefined, options);
  await (env.RAINCHECK_STORE?.startsWith('redis') ? worker.ready() : worker.printed(/Stalled inside the migration/));
  await worker.stop('SIGKILL');
}
