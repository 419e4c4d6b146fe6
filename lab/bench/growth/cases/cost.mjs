import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { drive } from '../../../load.mjs';
import { cpuMs, mainThreadCpuMs, sumOver } from '../../../rig.mjs';
import { isResultOf, TASK } from '../../workload.mjs';
import { figure } from '../compare.mjs';
import { roundTrip, withDeployment, withStore } from '../site.mjs';

const WARM_UP = 50_000;
const COUNTED = 200_000;

/** Measures the CPU time, disk writes and storage that one round trip costs. */
export function cost(name, plan) {
  return withStore(name, (store) =>
    withDeployment(store, TASK, plan, async (deployment, pids) => {
      const port = await deployment.serve({ working: true });
      const [serving] = pids;
      const run = async (count) => {
        const { connections } = plan;
        await drive({ port, connections, count, request: roundTrip(TASK), accept: isResultOf });
        const [all, own, loop] = [sumOver(pids, cpuMs), cpuMs(serving), mainThreadCpuMs(serving)];
        return {
          "µs of serve's event loop": 1000 * loop,
          "µs of serve's other threads": 1000 * (own - loop),
          'µs of the handler process': 1000 * (all - own),
          "µs of the store's server": 1000 * sumOver(store.pids, cpuMs),
          'bytes written to disk': writtenBytes(),
          'bytes kept': await KEPT_BYTES[name](store),
        };
      };
      const [before, after] = [await run(WARM_UP), await run(COUNTED)];
      return Object.keys(after).map((what) => [what, figure((after[what] - before[what]) / COUNTED)]);
    }),
  );
}

/** Uses the machine's counter, since a process's own counter adds a whole cached block even for a small write to it. */
function writtenBytes() {
  execFileSync('sync');
  return 1024 * Number(/^pgpgout (\d+)/m.exec(readFileSync('/proc/vmstat', 'utf8'))[1]);
}

/** The size of the tables and indexes, without write-ahead logs. For Redis, the memory in use. */
const KEPT_BYTES = {
  async sqlite({ url }) {
    const db = new (await import('better-sqlite3')).default(url.slice('sqlite:'.length), { readonly: true });
    const [pages, pageBytes] = ['page_count', 'page_size'].map((name) => db.pragma(name, { simple: true }));
    db.close();
    return pages * pageBytes;
  },
  postgres: async ({ query }) =>
    Number((await query("SELECT pg_total_relation_size('raincheck.operations') AS n"))[0].n),
  redis: async ({ call }) => Number(/^used_memory:(\d+)/m.exec(await call(['INFO', 'memory']))[1]),
};
