import Queue from 'bee-queue';
import { TASK } from '../../workload.mjs';

const queueAt = (port, settings) =>
  new Queue(TASK, { redis: { host: '127.0.0.1', port }, storeJobs: false, ...settings });

export async function open({ port }, { events = false }) {
  const queue = await queueAt(port, { isWorker: false, getEvents: events }).ready();
  // A job's id and its result arrive on different connections, so either can arrive first.
  const [waiting, early] = [new Map(), new Map()];
  queue.on('job succeeded', (id, result) => (waiting.has(id) ? waiting.get(id)(result) : early.set(id, result)));
  const add = async (input) => (await queue.createJob(input).save()).id;
  return {
    add,
    async run(input) {
      const id = await add(input);
      const result = early.get(id) ?? (await new Promise((resolve) => waiting.set(id, resolve)));
      early.delete(id);
      waiting.delete(id);
      return result;
    },
    inputOf: async (id) => (await queue.getJob(id)).data,
    addMany: (inputs) => queue.saveAll(inputs.map((input) => queue.createJob(input))),
    finished: async (count) => (await queue.checkHealth()).succeeded === count,
  };
}

export async function work({ port }, concurrency, handler) {
  const queue = await queueAt(port, { getEvents: false }).ready();
  queue.process(concurrency, async (job) => handler(job.data));
}
