import { DBOS, DBOSClient } from '@dbos-inc/dbos-sdk';
import pg from 'pg';
import { TASK } from '../../workload.mjs';

const APP = 'bench';
const QUEUE = 'bench';
/** DBOS fills free slots only when it polls, which by default is once a second. */
const POLL_MS = 20;

const configure = (systemDatabaseUrl, more) =>
  DBOS.setConfig({ name: APP, applicationVersion: APP, systemDatabaseUrl, logLevel: 'error', ...more });

export async function open({ url }) {
  // A launch creates the schema.
  configure(url);
  await DBOS.launch();
  await DBOS.shutdown();
  const db = new pg.Pool({ connectionString: url });
  const client = await DBOSClient.create({ systemDatabaseUrl: url, systemDatabasePool: db, applicationName: APP });
  const countOf = async (rows) => (await db.query(`SELECT count(*)::int FROM ${rows}`)).rows[0].count;
  return {
    addMany: (inputs) =>
      Promise.all(inputs.map((input) => client.enqueue({ workflowName: TASK, queueName: QUEUE }, input))),
    finished: async (count) => (await countOf("dbos.workflow_status WHERE status = 'SUCCESS'")) === count,
    async outcomes() {
      const succeeded = await client.listWorkflows({ status: 'SUCCESS', loadInput: true, loadOutput: true });
      return succeeded.map(({ input, output }) => ({ input: input[0], result: output }));
    },
    countSteps: () => countOf('dbos.operation_outputs WHERE error IS NULL'),
  };
}

export async function work({ url, pool }, workerConcurrency, handler) {
  configure(url, { systemDatabasePoolSize: pool });
  DBOS.registerWorkflow((input) => handler(input, (name, step) => DBOS.runStep(step, { name })), { name: TASK });
  await DBOS.launch();
  await DBOS.registerQueue(QUEUE, { workerConcurrency, minPollingIntervalMs: POLL_MS });
}
