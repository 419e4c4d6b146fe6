import { createJiti } from 'jiti';
import { peakMemoryMb } from '../../bench/processes.mjs';
import { openLoop } from '../open-loop.mjs';
import { serve, WAIT, within } from '../server.mjs';

const LOAD = { perSecond: 500, seconds: 10 };
const LONGEST_S = 5;
const MOST_MB = 600;

const service = (name) => createJiti(import.meta.url).import(`../../../test/services/${name}.ts`);

export async function outages(sandbox, check) {
  const stores = {
    Postgres: await (await service('postgres')).startPostgres(sandbox.defer),
    Redis: await (await service('redis')).startRedis(sandbox.defer),
  };
  for (const [name, store] of Object.entries(stores)) {
    const server = await serve(sandbox, '--store', store.url);
    await sitOut(`${name} frozen`, server, store.freeze, store.thaw, check);
    await sitOut(`${name} dead`, server, store.kill, store.restart, check);
    const peak = peakMemoryMb(server.pid);
    check(`peak memory ${peak.toFixed(0)} MB, of ${MOST_MB} allowed`, peak < MOST_MB);
  }
}

async function sitOut(title, server, begin, end, check) {
  await begin();
  let slowest = 0;
  const { counts, total } = await openLoop(LOAD, async () => {
    const sent = performance.now();
    const { status } = await server.submit('length');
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
  const resumed = await within(30, async () => (await server.submit('length', {}, WAIT)).status === 200);
  check(`a result ${((performance.now() - back) / 1000).toFixed(1)} s after it was back`, resumed);
}
