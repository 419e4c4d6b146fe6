/** `work --url`: a worker whose port is a gateway. It opens no store, broker or place for files. */
import { randomUUID } from 'node:crypto';
import { hostname } from 'node:os';
import { workerKeys } from '../api/access.js';
import { Catalog, type ServedTask } from '../backend/catalog.js';
import { SetupError } from '../protocol/errors.js';
import type { Collected } from '../task/collect.js';
import { upstreamTasks } from '../task/upstream/tasks.js';
import type { Log } from '../telemetry/log.js';
import { Metrics } from '../telemetry/metrics.js';
import { styleOf } from '../telemetry/output.js';
import { withHooks } from '../worker/hooks.js';
import { type CallStore, NO_STORE_HERE } from '../worker/host.js';
import { Connection } from '../worker/http/connection.js';
import { GatewayLink } from '../worker/http/gateway-link.js';
import { HttpPort } from '../worker/http/http-port.js';
import type { Claimed } from '../worker/port.js';
import { StoreIntake } from '../worker/store-intake.js';
import { Supervisor } from '../worker/supervisor.js';
import { Worker } from '../worker/worker.js';
import { type CoreSettings, upstreamOf, type WorkSettings } from './settings.js';
import { addWorkerGauges, NOTHING_TO_WORK_ON, supervisedTasks, tasksToWork } from './worker-parts.js';

export type RemoteSettings = CoreSettings & WorkSettings & { workerUrl: string; tasksFile: string };

export class RemoteWorker {
  readonly tasks: string[];
  readonly metrics: Metrics;
  readonly #served: ServedTask[];
  readonly #link: GatewayLink;
  readonly #port: HttpPort;
  readonly #key: string | undefined = workerKeys(process.env.RAINCHECK_WORKER_KEY)[0];
  #worker: Worker | undefined;
  #isStopping = false;

  constructor(
    collected: Collected,
    private readonly settings: RemoteSettings,
    private readonly log: Log,
  ) {
    const { workerUrl: url, workers, concurrency, only, lease: leaseMs } = settings;
    const catalog = new Catalog([...withHooks(collected), ...upstreamTasks(upstreamOf(settings, true))]);
    const served = tasksToWork(catalog, only);
    if (served.length === 0) throw new SetupError(NOTHING_TO_WORK_ON);
    this.#served = served;
    this.tasks = served.map(({ name }) => name);
    this.metrics = new Metrics(this.tasks);
    const self = { id: randomUUID(), name: `${hostname()}:${process.pid}`, startedAt: Date.now() };
    const having = (schema: 'input' | 'output'): string[] =>
      served.filter(({ options }) => options[schema]).map(({ name }) => name);
    this.#link = new GatewayLink(new Connection({ url, key: this.#key }), {
      describe: () => ({ ...self, tasks: this.tasks, capacity: workers * concurrency, running: this.#worker?.running }),
      checksInput: having('input'),
      checksOutput: having('output'),
      leaseMs,
      log,
    });
    this.#port = new HttpPort(this.#link);
    for (const { name: task } of served.filter(({ policy }) => policy.guarantee === 'exactly-once'))
      log.warn(
        { task },
        `Task "${task}" is exactly-once. If it uses ctx.transaction, it fails here. Leave it out with --only.`,
      );
  }

  get isReady(): boolean {
    return this.#worker !== undefined && !this.#isStopping && this.#link.failure === undefined;
  }

  /** Waits for the gateway. Resolves to false if `signal` aborts first. */
  async start(signal: AbortSignal): Promise<boolean> {
    const limits = await this.#link.hello(signal);
    if (!limits) return false;
    const { settings, log, metrics } = this;
    const { workerUrl: url, store, namespace, logLevel, tasksFile, workers, concurrency, lease: leaseMs } = settings;
    const capacity = workers * concurrency;
    const runner = new Supervisor({
      setup: {
        ...{ store, namespace, logLevel, tasksFile, settings, logStyle: styleOf('stdout') },
        gateway: { url, key: this.#key },
        upstream: upstreamOf(settings, true),
        maxResultBytes: limits.result,
        maxFileBytes: limits.file,
      },
      tasks: supervisedTasks(this.#served),
      workers,
      capacity,
      callStore: this.#callStore,
      log,
    });
    const intake = new StoreIntake(
      this.#port.hints,
      this.tasks.map((name) => ({ name })),
    );
    // What is claimed ahead may wait for two round trips to a distant gateway.
    const prefetch = { shortMs: 50, holdMs: Math.min(1000, leaseMs / 8), promptTasks: this.#link.promptTasks };
    this.#worker = new Worker(this.#port, runner, intake, { capacity, leaseMs, log, metrics, prefetch });
    addWorkerGauges(metrics, this.#worker, capacity);
    await this.#worker.start();
    return true;
  }

  async stop(graceOver: Promise<unknown>): Promise<void> {
    this.#isStopping = true;
    await this.#worker?.stop(graceOver);
    this.#port.close();
    if (this.#worker) await this.#link.goodbye();
  }

  readonly #callStore: CallStore = async ({ verb, values }) => {
    if (verb !== 'linger') return { error: { message: NO_STORE_HERE } };
    await this.#port.linger(...(values as [Claimed, number])).catch(() => undefined);
    return { storeId: '', value: null };
  };
}
