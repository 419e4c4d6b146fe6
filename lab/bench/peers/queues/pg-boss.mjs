import { PgBoss } from 'pg-boss';
import { TASK } from '../../workload.mjs';

const BATCH = 500;
const WORKERS = 4;

async function start(url) {
  const boss = await new PgBoss(url).start();
  await boss.createQueue(TASK);
  return boss;
}

export async function open({ url }) {
  const boss = await start(url);
  const completed = "SELECT count(*)::int AS count FROM pgboss.job WHERE state = 'completed'";
  return {
    add: (input) => boss.send(TASK, input),
    inputOf: async (id) => (await boss.findJobs(TASK, { id }))[0].data,
    addMany: (inputs) =>
      boss.insert(
        TASK,
        inputs.map((data) => ({ data })),
      ),
    finished: async (count) => (await boss.getDb().executeSql(completed)).rows[0].count === count,
  };
}

export async function work({ url }, _concurrency, handler) {
  const options = {
    batchSize: BATCH,
    localConcurrency: WORKERS,
    burstWhenBatchFull: true,
    pollingIntervalSeconds: 0.5,
    perJobResults: true,
  };
  await (await start(url)).work(TASK, options, async (jobs) =>
    jobs.map(({ id, data }) => ({ id, status: 'completed', output: handler(data) })),
  );
}
