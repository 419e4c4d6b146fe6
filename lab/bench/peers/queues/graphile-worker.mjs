import { Logger, makeWorkerUtils, run } from 'graphile-worker';
import { TASK } from '../../workload.mjs';

const logger = new Logger(() => (level, message) => level === 'error' && console.error(message));

export async function open({ url: connectionString }) {
  const utils = await makeWorkerUtils({ connectionString, logger });
  await utils.migrate();
  return {
    add: async (input) => (await utils.addJob(TASK, input)).id,
    addMany: (inputs) => utils.addJobs(inputs.map((payload) => ({ identifier: TASK, payload }))),
    // A job that succeeds is deleted.
    finished: () =>
      utils.withPgClient(
        async (client) => (await client.query('SELECT FROM graphile_worker.jobs LIMIT 1')).rowCount === 0,
      ),
  };
}

/** Uses the batching settings from graphile-worker's performance page. */
export async function work({ url: connectionString }, concurrentJobs, handler) {
  const worker = {
    connectionString,
    concurrentJobs,
    maxPoolSize: 25,
    localQueue: { size: 500 },
    completeJobBatchDelay: 0,
    failJobBatchDelay: 0,
  };
  await run({
    preset: { worker },
    logger,
    noHandleSignals: true,
    taskList: { [TASK]: (input) => void handler(input) },
  });
}
