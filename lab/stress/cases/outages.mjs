import { startPostgres, startRedis } from '../../rig.mjs';
import { within } from '../../within.mjs';
import { openLoop } from '../open-loop.mjs';
import { checkPeakMemory, serve, WAIT } from '../server.mjs';

const LOAD = { perSecond: 500, seconds: 10 };
const LONGEST_S = 5;
const MOST_MB = 600;

export async function outages(sandbox, check) {
  const stores = {
    Postgres: await startPostgres(sandbox.defer),
    Redis: await startRedis(sandbox.defer),
  };
  for (const [name, store] of Object.entries(stores)) {
    const server = await serve(sandbox, '--store', store.url);
    await checkOutage(`${name} frozen`, server, store.freeze, store.thaw, check);
    await checkOutage(`${name} dead`, server, store.kill, store.restart, check);
    checkPeakMemory(check, server, MOST_MB);
  }
}

async function checkOutage(title, server, begin, end, check) {
  await begin();
  let slowest = 0;
  const { counts, total } = await openLoop(LOAD, async () => {
    const sent = performance.now();
    const { status } = await server.trySubmit('length');
    slowest = Math.max(slowest, (performance.now() - sent) / 1000);
    return status;
  });
  const { status: ready } = await server.get('/readyz');
  check(
    `${title}: ${JSON.stringify(counts)}, the slowest in ${slowest.toFixed(1)} s; /readyz ${ready}`,
    counts[503] === total && slowest < LONGEST_S && ready === 503,
  );

  await end();
  const back = performance.now();
  const resumed = await within(30, async () => (await server.trySubmit('length', {}, WAIT)).status === 200);
  check(`a result ${((performance.now() - back) / 1000).toFixed(1)} s after it was back`, resumed);
}
