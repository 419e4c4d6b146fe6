/**
 * One process of a peer. Each module in `queues/` exports `work(store, concurrency, handler)` and `open(store,
 * options)`. `open` returns the methods that the peer's measures need, out of `add(input)`, `run(input)`,
 * `inputOf(id)`, `addMany(inputs)` and `finished(count)`, which says whether the store has recorded `count` jobs as
 * done. A peer with steps calls `handler(input, step)`, and also has `outcomes()`, which lists the `{ input, result }`
 * of each success, and `countSteps()`.
 */
import { setTimeout as sleep } from 'node:timers/promises';
import Fastify from 'fastify';
import { handle, handleInSteps, SUBMIT_PATH } from '../workload.mjs';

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
    // `serve` and `work` print the same ready lines as Raincheck's commands, since the rig waits for those lines.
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

  /** Polls the store only after every input has been handled, so that polling does not slow the worker. */
  async drain() {
    const queue = await open(store, {});
    const seen = new Set();
    let began;
    await new Promise((resolve, reject) => {
      const handled = ({ n }) => seen.add(n).size === count && resolve();
      work(store, concurrency, (input, step) => {
        began ??= performance.now();
        if (step) return handleInSteps(input, step).finally(() => handled(input));
        handled(input);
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

  /** Checks every stored result, and counts the stored steps. */
  async audit() {
    const queue = await open(store, {});
    const right = (await queue.outcomes()).filter(({ input, result }) => result?.doubled === input.n * 2);
    const { size } = new Set(right.map(({ input }) => input.n));
    if (size !== count) throw new Error(`${size} of ${count} tasks have the right result.`);
    console.log(`${await queue.countSteps()} steps`);
  },
};

await ROLES[process.argv[2]]();
// The sandbox treats a process that ends by itself as a crash.
setInterval(() => undefined, 60_000);
