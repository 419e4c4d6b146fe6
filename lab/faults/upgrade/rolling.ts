/** A rolling upgrade from the last release, in the order that CHANGELOG.md gives, while the workload and the faults go on. */
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import type { Defer } from '../../../test/services/program.js';
import type { Build, Instance } from '../site/instance.js';
import type { StoreSite } from '../site/stores/store.js';
import { killInMigration } from './kill-migration.js';
import { RELEASE, releaseWith } from './release.js';

/** Shares of the planned operations. The four processes are replaced at 30%, 45%, 60% and 75%. */
const KILL_AT = 0.2;
const FIRST_AT = 0.3;
const APART = 0.15;
/** Another fault can keep the store down, and the new process from reaching its migration. */
const KILL_TRIES = 30;

/** The part of a `Site` that an upgrade needs. */
export interface UpgradedSite {
  store: StoreSite;
  gateways: Instance[];
  workers: Instance[];
}

export function firstBuild(defer: Defer): Promise<Build> {
  return releaseWith(fileURLToPath(new URL('../instrumented/tasks.mjs', import.meta.url)), defer);
}

export async function upgrade(site: UpgradedSite, progress: () => number, signal: AbortSignal): Promise<void> {
  const instances = [...site.gateways, ...site.workers];
  const say = (news: string): void => {
    const old = instances.filter(({ isOld }) => isOld).map(({ setup }) => setup.name);
    console.error(`upgrade, at ${Math.round(100 * progress())}%: ${news}. On ${RELEASE}: ${old.join(', ') || 'none'}`);
  };
  const reach = async (share: number): Promise<void> => {
    while (progress() < share) await sleep(20, undefined, { signal });
  };

  if (!instances.every(({ isOld }) => isOld)) throw new Error('Give each Instance the `firstBuild`.');
  await reach(KILL_AT);
  await killFirstNewProcess(site, signal);
  say('the first new process was killed, and an old one started after it');
  for (const [index, instance] of instances.entries()) {
    await reach(FIRST_AT + index * APART);
    const wasOld = instance.isOld;
    await instance.upgrade();
    say(`${instance.setup.name} ${wasOld ? 'was replaced' : 'had already come back new, after a kill'}`);
  }
}

async function killFirstNewProcess({ store, workers }: UpgradedSite, signal: AbortSignal): Promise<void> {
  const worker = workers[0] as Instance;
  const { args, options } = worker.setup;
  const env = { ...options.env, RAINCHECK_STORE: (await store.connect()).url };
  for (let tries = 1; ; tries++) {
    try {
      await killInMigration(args[1] as string, env);
      break;
    } catch (error) {
      if (tries === KILL_TRIES) throw error;
      await sleep(500, undefined, { signal });
    }
  }
  // The release refuses a newer schema, so its start shows that the migration was rolled back.
  await worker.kill('SIGTERM');
  if (!worker.isOld)
    throw new Error(`${RELEASE} could not start after a migration was killed. See ${worker.setup.log}`);
}
