import Database from 'better-sqlite3';
import { better, defineQueue, defineWorker, JobStatus } from 'plainjob';
import { TASK } from '../../../workload.mjs';

const logger = { ...console, debug: () => undefined };
const queueAt = (path) => defineQueue({ connection: better(new Database(path)), logger });

export function open(path) {
  const queue = queueAt(path);
  return {
    addMany: (inputs) => queue.addMany(TASK, inputs),
    finished: (count) => queue.countJobs({ status: JobStatus.Done }) === count,
  };
}

/** Its calls to SQLite block, so more workers in one process would add nothing. */
export function work(path, _concurrency, handler) {
  return defineWorker(TASK, (job) => handler(JSON.parse(job.data)), { queue: queueAt(path), logger }).start();
}
