import Database from 'better-sqlite3';
import { better, defineQueue, defineWorker, JobStatus } from 'plainjob';
import { TASK } from '../../workload.mjs';

const logger = { ...console, debug: () => undefined };
/** The file is in the trial's folder, where every process starts. */
const openQueue = () => defineQueue({ connection: better(new Database('plainjob.db')), logger });

export function open() {
  const queue = openQueue();
  return {
    addMany: (inputs) => queue.addMany(TASK, inputs),
    finished: (count) => queue.countJobs({ status: JobStatus.Done }) === count,
  };
}

/** plainjob's SQLite calls are synchronous, so more workers in one process would be no faster. */
export function work(_store, _concurrency, handler) {
  return defineWorker(TASK, (job) => handler(JSON.parse(job.data)), { queue: openQueue(), logger }).start();
}
