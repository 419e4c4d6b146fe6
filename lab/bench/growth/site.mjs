/** What the cases share: a store, Raincheck on it, and round trips through that. */
import { readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { Deployment } from '../contenders/raincheck/deployment.mjs';
import { httpRequest, sustainedRate } from '../load.mjs';
import { familyOf, MB } from '../processes.mjs';
import { inSandbox } from '../sandbox.mjs';
import { STORES } from '../services/stores.mjs';
import { isResultOf, WAIT } from '../workload.mjs';

const TASKS = new URL('tasks.mjs', import.meta.url);

/** Gives `use` a new store, as `{ url, folder, pids }`. */
export function withStore(name, use) {
  return inSandbox(async (sandbox) => {
    const url = await STORES[name].start(sandbox);
    return use({ url, folder: sandbox.folder, pids: sandbox.pids });
  });
}

/** Gives `use` a deployment whose workers take one task, and the list of its processes. The store outlasts them. */
export function withDeployment(store, task, { connections }, use) {
  const flags = ['--store', store.url, '--only', task];
  return inSandbox((sandbox) => use(new Deployment(sandbox, flags, connections, TASKS), sandbox.pids));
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

/** The sum of `measure(pid)` over these processes and their descendants. One that ends meanwhile counts for nothing. */
export function sumOver(pids, measure) {
  let sum = 0;
  for (const pid of pids.flatMap(familyOf)) {
    try {
      sum += measure(pid);
    } catch (error) {
      if (!['ENOENT', 'ESRCH'].includes(error.code)) throw error;
    }
  }
  return sum;
}

/** With its logs. */
export function diskMb({ folder }) {
  const sizeOf = (name) => statSync(join(folder, name), { throwIfNoEntry: false })?.size ?? 0;
  return readdirSync(folder, { recursive: true }).reduce((sum, name) => sum + sizeOf(name), 0) / MB;
}
