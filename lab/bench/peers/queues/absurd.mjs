import { Absurd } from 'absurd-sdk';
import pg from 'pg';
import { TASK } from '../../workload.mjs';

const QUEUE = 'bench';

export async function open({ url: connectionString }) {
  const db = new pg.Pool({ connectionString });
  const app = new Absurd({ db, queueName: QUEUE });
  await app.createQueue();
  const rowsOf = async (sql) => (await db.query(sql)).rows;
  const completed = `FROM absurd.t_${QUEUE} WHERE state = 'completed'`;
  return {
    addMany: (inputs) => Promise.all(inputs.map((input) => app.spawn(TASK, input, { queue: QUEUE }))),
    finished: async (count) => (await rowsOf(`SELECT count(*)::int ${completed}`))[0].count === count,
    outcomes: () => rowsOf(`SELECT params AS input, completed_payload AS result ${completed}`),
    countSteps: async () => (await rowsOf(`SELECT count(*)::int FROM absurd.c_${QUEUE}`))[0].count,
  };
}

export async function work({ url: connectionString, pool }, concurrency, handler) {
  const app = new Absurd({ db: new pg.Pool({ connectionString, max: pool }), queueName: QUEUE });
  app.registerTask({ name: TASK }, (input, ctx) => handler(input, (name, step) => ctx.step(name, step)));
  await app.startWorker({ concurrency });
}
