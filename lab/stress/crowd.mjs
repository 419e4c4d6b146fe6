/** What the cases about crowds share. Each runs on every store, with the benchmark's settings. */
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { STORES } from '../bench/servers.mjs';
import { drive, httpRequest } from '../load.mjs';
import { apiAt } from '../rig.mjs';
import { inSandbox } from '../sandbox.mjs';
import { within } from '../within.mjs';
import { SPAN_FILE } from './crowd-tasks.mjs';

const TASKS = fileURLToPath(new URL('crowd-tasks.mjs', import.meta.url));
const LONGEST_RUN_S = 180;

/** Makes a case of `run(storeName, check, options)`. */
export const onEveryStore = (run) => async (_sandbox, check, options) => {
  for (const name of options.stores)
    await run(name, (measured, holds) => check(`${name}: ${measured}`, holds), options);
};

/** Calls `use` with an empty store, and functions that start Raincheck on it. */
export function withSite(name, use) {
  return inSandbox(async (sandbox) => {
    const store = { name, ...(await STORES[name].start(sandbox)) };
    const shared = [TASKS, '--store', store.url, '--concurrency', '64'];
    const work = (...flags) => sandbox.start(['work', ...shared, ...flags]);
    async function serve(flags = ['--workers', '0'], env = {}) {
      const { url, port, pid } = await sandbox.start(['serve', ...shared, '--port', '0', ...flags], { env });
      return { ...apiAt(url), port, pid };
    }
    /** Resolves to when the first and the last of a crowd ran. */
    async function span() {
      const file = join(sandbox.folder, SPAN_FILE);
      if (!(await within(LONGEST_RUN_S, () => existsSync(file)))) throw new Error('The crowd did not all run.');
      return JSON.parse(readFileSync(file, 'utf8'));
    }
    return use({ sandbox, store, serve, work, span });
  });
}

/** `describe(n)` gives each submit's `task`, and any `input` and `headers`. Resolves to the ids. */
export async function submitMany({ port }, count, describe) {
  const ids = [];
  await drive({
    port,
    connections: 64,
    count,
    request(n) {
      const { task, input = {}, headers } = describe(n);
      return httpRequest('POST', `/v1/tasks/${task}`, { headers, body: JSON.stringify(input) });
    },
    accept: (_, status, { id }) => status === 202 && ids.push(id),
  });
  return ids;
}

/** The rate at which a new worker runs a backlog that is spread over this many tasks, and knows only of those. */
export function drainRate(name, count, tasks) {
  return withSite(name, async ({ serve, work, span }) => {
    await submitMany(await serve(), count, (n) => ({ task: `task-${n % tasks}`, input: { of: count } }));
    await work('--only', Array.from({ length: tasks }, (_, n) => `task-${n}`).join());
    const [first, last] = await span();
    return (1000 * count) / (last - first);
  });
}
