/** Set-up that the cases share: starting a store and a deployment, and measuring round trips. */
import { readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { httpRequest, sustainedRate } from '../../load.mjs';
import { cpuMs, MB, sumOver } from '../../rig.mjs';
import { inSandbox } from '../../sandbox.mjs';
import { within } from '../../within.mjs';
import { Deployment } from '../deployment.mjs';
import { STORES } from '../servers.mjs';
import { isResultOf, WAIT } from '../workload.mjs';

export const TASKS = new URL('tasks.mjs', import.meta.url);

/** Starts a new store from `STORES`, and calls `use` with it. The store's `pids` lists its server's process. */
export function withStore(name, use) {
  return inSandbox(async (sandbox) => use({ ...(await STORES[name].start(sandbox)), pids: sandbox.pids }));
}

/** Calls `use` with a deployment that runs only `task`, its process ids and its folder. The store is left running. */
export function withDeployment(store, task, { connections }, use) {
  const flags = ['--store', store.url, '--only', task, '--files', 'files'];
  return inSandbox((sandbox) =>
    use(new Deployment(sandbox, flags, connections, { tasks: TASKS }), sandbox.pids, sandbox.folder),
  );
}

export function roundTrip(task, headersOf = () => '') {
  return (n) => httpRequest('POST', `/v1/tasks/${task}`, { headers: WAIT + headersOf(n), body: `{"n":${n}}` });
}

export function roundTripRate(store, task, plan, headersOf) {
  return withDeployment(store, task, plan, async (deployment) => {
    const port = await deployment.serve({ working: true });
    return sustainedRate(plan, { port, request: roundTrip(task, headersOf), accept: isResultOf });
  });
}

export async function untilSuspended(api, id, waitsFor) {
  if (await within(30, async () => (await api.operation(id)).waitsFor === waitsFor)) return;
  throw new Error(`An operation did not begin its wait for a ${waitsFor}: ${JSON.stringify(await api.operation(id))}`);
}

/** Waits for the servers to go idle, so that one's vacuum, checkpoint or log rewrite cannot slow another's trial. */
export async function untilQuiet(pids) {
  for (let tries = 0; tries < 240 && pids.length > 0; tries++) {
    const before = sumOver(pids, cpuMs);
    await sleep(500);
    if (sumOver(pids, cpuMs) - before <= 50) return;
  }
}

/** The size of a store's files, including its write-ahead logs. */
export function diskMb({ data }) {
  const sizeOf = (name) => statSync(join(data, name), { throwIfNoEntry: false })?.size ?? 0;
  return readdirSync(data, { recursive: true }).reduce((sum, name) => sum + sizeOf(name), 0) / MB;
}
