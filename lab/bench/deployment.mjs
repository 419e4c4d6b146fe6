import { fileURLToPath } from 'node:url';
import { drive, httpRequest } from '../load.mjs';
import { apiAt } from '../rig.mjs';
import { isResultOf, resultRequest, submitRequest, TASK } from './workload.mjs';

const ONE_TASK = new URL('tasks.mjs', import.meta.url);
const MAX_HOLDS = 15;
const CHECK_EVERY = 30;

/** The system under test: Raincheck's processes on one store. Requests go to the gateway that was started last. */
export class Deployment {
  #sandbox;
  #arguments;
  #connections;
  #cli;
  #port;

  /** `cli` is the command line of another checkout, to run instead of this one's. */
  constructor(sandbox, flags, connections, { tasks = ONE_TASK, cli } = {}) {
    this.#sandbox = sandbox;
    this.#arguments = [fileURLToPath(tasks), '--concurrency', `${connections}`, ...flags];
    this.#connections = connections;
    this.#cli = cli;
  }

  async serve({ working }, ...more) {
    const flags = ['--port', '0', '--workers', working ? '1' : '0', ...more];
    this.#port = (await this.#sandbox.start(['serve', ...this.#arguments, ...flags], { cli: this.#cli })).port;
    return this.#port;
  }

  work() {
    return this.#sandbox.start(['work', ...this.#arguments], { cli: this.#cli });
  }

  workRemotely() {
    const [tasks, ...concurrency] = this.#arguments.slice(0, 3);
    return this.#sandbox.start(['work', tasks, ...concurrency, '--url', `http://127.0.0.1:${this.#port}`]);
  }

  async fill(count) {
    await this.serve({ working: false });
    return this.submit(count);
  }

  /** Submits `count` operations, and resolves to their ids. */
  async submit(count) {
    const ids = [];
    await this.#send(count, submitRequest, (n, status, json) => {
      ids[n] = json.id;
      return status === 202;
    });
    return ids;
  }

  async drain(ids) {
    await this.work();
    await this.waitFor(ids.at(-1));
    return this.checkDrained(ids);
  }

  /** The backlog builds up while the task is paused, so that the same warm worker drains each one. */
  async drainPaused(count) {
    const tell = async (verb) => {
      const { status, text } = await apiAt(`http://127.0.0.1:${this.#port}`).post(`/v1/tasks/${TASK}/${verb}`);
      if (status !== 200) throw new Error(`A ${verb} got ${status}: ${text}`);
    };
    await tell('pause');
    const ids = await this.submit(count);
    await tell('resume');
    await this.waitFor(ids.at(-1));
    return this.checkDrained(ids, CHECK_EVERY);
  }

  /**
   * Waits for an operation by long polling, which takes almost no CPU from the worker. After `MAX_HOLDS` polls it gives
   * up without an error, since `checkDrained` then reports the problem.
   */
  async waitFor(id) {
    let pending = true;
    await drive({
      port: this.#port,
      connections: 1,
      more: (holds) => pending && holds < MAX_HOLDS,
      request: () => resultRequest(id),
      accept(_, status) {
        pending = status === 202;
        return pending || status === 200;
      },
    });
  }

  /**
   * Checks every `step`th result and the last one. Returns the milliseconds from their first start to their last
   * finish, by the store's clock, which excludes the worker's start-up and the gateway's delay in seeing a result.
   */
  async checkDrained(ids, step = 1) {
    const places = [...ids.keys()].filter((n) => n % step === 0 || n === ids.length - 1);
    await this.#send(
      places.length,
      (i) => resultRequest(ids[places[i]]),
      (i, status, json) => isResultOf(places[i], status, json),
    );
    let first = Number.POSITIVE_INFINITY;
    let last = 0;
    await this.#send(
      places.length,
      (i) => httpRequest('GET', `/v1/operations/${ids[places[i]]}`),
      (_, status, { startedAt, finishedAt }) => {
        first = Math.min(first, Date.parse(startedAt));
        last = Math.max(last, Date.parse(finishedAt));
        return status === 200;
      },
    );
    return last - first;
  }

  async countSteps(ids) {
    let count = 0;
    await this.#send(
      ids.length,
      (n) => httpRequest('GET', `/v1/operations/${ids[n]}/steps`),
      (_, status, { steps = [] }) => {
        count += steps.filter((step) => step.status === 'succeeded').length;
        return status === 200;
      },
    );
    return count;
  }

  #send(count, request, accept) {
    return drive({ port: this.#port, connections: Math.min(count, this.#connections), count, request, accept });
  }
}
