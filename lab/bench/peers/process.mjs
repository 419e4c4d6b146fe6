/**
 * One process of a peer. A module in `queues/` has `work(store, concurrency, handler)`, and `open(store, options)`,
 * which gives those of these that its measures need: `add(input)`, `run(input)`, `inputOf(id)`, `addMany(inputs)` and
 * `finished(count)`, which says whether the store has recorded that many as done.
 */
import { setTimeout as sleep } from 'node:timers/promises';
import Fastify from 'fastify';
import { handle, SUBMIT_PATH } from '../workload.mjs';

const FILL_BATCH = 1000;
const { name, store, concurrency, working, count } = JSON.parse(process.argv[3]);
const { open, work } = await import(`./queues/${name}.mjs`);

const ROLES = {
  async serve() {
    const queue = await open(store, { events: working });
    const app = Fastify();
    app.post(SUBMIT_PATH, async ({ headers, body }, reply) => {
      if (headers.prefer) return queue.run(body);
      reply.code(202);
      return { id: String(await queue.add(body)) };
    });
    app.get('/v1/operations/:id', async ({ params }) => ({ input: await queue.inputOf(params.id) }));
    // These two roles print what Raincheck's commands do, so the rig knows when they are ready.
    console.log(`listening on ${await app.listen({ host: '127.0.0.1', port: 0 })}`);
  },

  async work() {
    await work(store, concurrency, handle);
    console.log('working');
  },

  async fill() {
    const queue = await open(store, {});
    const inputs = Array.from({ length: count }, (_, n) => ({ n }));
    for (let from = 0; from < count; from += FILL_BATCH) await queue.addMany(inputs.slice(from, from + FILL_BATCH));
    console.log('filled');
  },

  /** The store is asked only once every input has been handled, so that asking takes no time from the work. */
  async drain() {
    const queue = await open(store, {});
    const seen = new Set();
    let began;
    await new Promise((resolve, reject) => {
      work(store, concurrency, (input) => {
        began ??= performance.now();
        if (seen.add(input.n).size === count) resolve();
        return handle(input);
      }).catch(reject);
    });
    let askedAt;
    do {
      await sleep(1);
      askedAt = performance.now();
    } while (!(await queue.finished(count)));
    console.log(`drained in ${askedAt - began} ms`);
  },
};

await ROLES[process.argv[2]]();
// The sandbox treats a process that ends by itself as a crash.
setInterval(() => undefined, 60_000);
