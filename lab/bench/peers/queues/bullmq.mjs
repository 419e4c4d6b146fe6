import { Queue, QueueEvents, Worker } from 'bullmq';
import { TASK } from '../../workload.mjs';

const connectionTo = (port) => ({ host: '127.0.0.1', port });

/** Keeps finished jobs, as Raincheck does. With `removeOnComplete`, `waitUntilFinished` can miss a quick job. */
export async function open({ port }, options) {
  const connection = connectionTo(port);
  const queue = new Queue(TASK, { connection });
  const events = options.events ? new QueueEvents(TASK, { connection }) : undefined;
  // Each waiting request adds a listener.
  queue.setMaxListeners(0);
  await Promise.all([queue.waitUntilReady(), events?.waitUntilReady()]);
  return {
    add: async (input) => (await queue.add(TASK, input)).id,
    run: async (input) => (await queue.add(TASK, input)).waitUntilFinished(events),
    inputOf: async (id) => (await queue.getJob(id)).data,
    addMany: (inputs) => queue.addBulk(inputs.map((data) => ({ name: TASK, data }))),
    finished: async (count) => (await queue.getCompletedCount()) === count,
  };
}

export async function work({ port }, concurrency, handler) {
  const options = { connection: connectionTo(port), concurrency };
  await new Worker(TASK, async (job) => handler(job.data), options).waitUntilReady();
}
