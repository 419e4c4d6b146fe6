import { drive, httpRequest } from '../../../load.mjs';
import { within } from '../../../within.mjs';
import { compare } from '../compare.mjs';
import { openStore } from '../prefill.mjs';
import { untilQuiet, withDeployment, withStore } from '../site.mjs';
import { timeClaims, watchIdle } from './waiting.mjs';

const MANY = 100_000;
const BODY = JSON.stringify({ task: 'plain', cron: '0 0 29 2 *', input: { n: 1 } });

/** Compares an idle deployment that has many schedules with one that has none. Each has its own server. */
export function schedules(name, plan) {
  const count = Math.min(MANY, plan.stored);
  return withStore(name, (none) =>
    withStore(name, async (many) => {
      await putSchedules(many, plan, count);
      // Otherwise Postgres would clean up after the filling while its idle CPU is being counted.
      if (name === 'postgres') for (const sql of ['VACUUM ANALYZE', 'CHECKPOINT']) await many.query(sql);
      const sides = [
        { name: 'none', store: none },
        { name: `${count.toLocaleString('en-US')} schedules`, store: many },
      ];
      return compare(sides, plan, async ({ store }) => {
        await untilQuiet([...none.pids, ...many.pids]);
        return { ...(await watchIdle(store, plan)), ...(await timeClaims(store)) };
      });
    }),
  );
}

function putSchedules(server, plan, count) {
  return withDeployment(server, 'plain', plan, async (deployment) => {
    const began = performance.now();
    await drive({
      port: await deployment.serve({ working: false }),
      connections: plan.connections,
      count,
      request: (n) => httpRequest('PUT', `/v1/schedules/s${n}?tenant=t${n % 1000}`, { body: BODY }),
      accept: (_, status) => status === 200,
    });
    const store = await openStore(server);
    const isAsleep = await within(120, async () => (await store.oversight.counts()).tasks[0].waiting === count);
    await store.close();
    if (!isAsleep) throw new Error('The schedules did not all go to sleep.');
    console.error(`  made ${count} in ${Math.round((performance.now() - began) / 1000)} s`);
  });
}
