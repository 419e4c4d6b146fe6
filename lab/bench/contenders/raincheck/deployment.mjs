import { fileURLToPath } from 'node:url';
import { drive, httpRequest } from '../../load.mjs';
import { isResultOf, resultRequest, submitRequest } from '../../workload.mjs';

const CLI = fileURLToPath(new URL('../../../../dist/cli/main.js', import.meta.url));
const ONE_TASK = new URL('tasks.mjs', import.meta.url);
const MAX_HOLDS = 15;

/** Raincheck's processes on one store, as a system to measure. Requests go to the gateway that was started last. */
export class Deployment {
  #sandbox;
  #arguments;
  #connections;
  #port;

  constructor(sandbox, flags, connections, tasks = ONE_TASK) {
    this.#sandbox = sandbox;
    this.#arguments = [fileURLToPath(tasks), '--concurrency', `${connections}`, ...flags];
    this.#connections = connections;
  }

  async serve({ working }, ...more) {
    const flags = ['--port', '0', '--workers', working ? '1' : '0', ...more];
    const [, port] = await this.#start('serve', flags, /listening on http:\/\/[\d.]+:(\d+)\D/);
    this.#port = Number(port);
    return this.#port;
  }

  work() {
    return this.#start('work', [], /\bworking\b/);
  }

  async fill(count) {
    await this.serve({ working: false });
    return this.submit(count);
  }

  /** Resolves to their ids. */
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
    await this.reach(ids.at(-1));
    return this.checkDrained(ids);
  }

  /**
   * The gateway holds one request until the tail is reached, so that the checks take nothing from the worker. It gives
   * up quietly after its last hold: the check of the results then says what is wrong.
   */
  async reach(id) {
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
   * Reads every `step`th result, and the last, and answers how long they took. That is by the store's own clock, which
   * leaves out the worker's start-up and the gateway's delay in noticing.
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

  #start(command, flags, ready) {
    return this.#sandbox.start(process.execPath, [CLI, command, ...this.#arguments, ...flags], ready);
  }

  #send(count, request, accept) {
    const connections = Math.min(count, this.#connections);
    return drive({ port: this.#port, connections, more: (n) => n < count, request, accept });
  }
}
