import { resolve } from 'node:path';
import { type Backend, createBackend } from '../backend/backend.js';
import { Catalog, promptTasks } from '../backend/catalog.js';
import { batchTask } from '../background/batches/batch-task.js';
import { CALL_SLOTS } from '../background/call-slots.js';
import { readSchedules, type Schedule } from '../background/cron.js';
import { keepFailureHookRegistered } from '../background/failure-hook.js';
import { scheduleTask } from '../background/schedule-task.js';
import { openFiles } from '../files/open.js';
import { Monitoring } from '../monitoring/monitoring.js';
import { Operations } from '../operations/operations.js';
import { Callbacks } from '../operations/submit/callbacks.js';
import { SetupError } from '../protocol/errors.js';
import { RemoteWorkers } from '../remote/remote-workers.js';
import { storeAt } from '../store/open.js';
import type { Store } from '../store/store.js';
import type { Collected } from '../task/collect.js';
import type { Task } from '../task/task.js';
import { upstreamTasks } from '../task/upstream/tasks.js';
import { styleOf } from '../telemetry/output.js';
import { withHooks } from '../worker/hooks.js';
import { LocalRunner } from '../worker/local-runner.js';
import type { HandlerSetup } from '../worker/messages.js';
import { StoreIntake } from '../worker/store-intake.js';
import { storePort } from '../worker/store-port.js';
import { Supervisor } from '../worker/supervisor.js';
import { Worker } from '../worker/worker.js';
import { Background } from './background.js';
import { BrokerService, checkBroker } from './broker-service.js';
import { type BuiltInOptions, builtInWorker } from './built-in-worker.js';
import { type CoreSettings, DEFAULT_FILES, upstreamOf, type WorkSettings } from './settings.js';
import { hostOf } from './store-proxy.js';
import { addWorkerGauges, refuseUploads, supervisedTasks, tasksToWork } from './worker-parts.js';

const BATCH_PATIENCE_MS = 1000;
/** Most deployments have no batch or schedule, and should hardly pay for looking. */
const FLOW_THROTTLE_MS = 200;

/** A pause, a cancel or a higher priority takes up to `holdMs` to reach what a worker has claimed ahead. */
const PREFETCH = { shortMs: 20, holdMs: 50 };

export type Role = 'gateway' | 'worker';

/** `tasksFile` is set if the tasks came from a file, which other processes can then load too. */
type ServiceSettings = CoreSettings & { tasksFile?: string };

/** One process's Raincheck: its back ends, its background work, and the workers and gateways that it starts. */
export class Service {
  /** Servers and broker consumers. A shutdown closes them once the running attempts have ended. */
  readonly listeners: { close(): Promise<void> }[] = [];
  readonly monitoring: Monitoring;
  /** This service as the host of any `createRaincheck` in its handlers. */
  readonly host: ReturnType<typeof hostOf>;
  stopping = false;
  stopped = false;
  readonly #background: Background;
  readonly #builtInWorkers: Worker[] = [];
  #broker: BrokerService | undefined;
  #worker: Worker | undefined;
  #remoteWorkers: RemoteWorkers | undefined;
  #stopRegistering: (() => void) | undefined;

  /** With a `proxy` of a worker's store, no broker is opened, since that worker has the connection. */
  static async open(collected: Collected, given: ServiceSettings, role: Role, proxy?: Store): Promise<Service> {
    checkBroker(given);
    const kind = storeAt(given.store);
    const defaultFiles = kind.sharedWithin === 'network' ? undefined : resolve(DEFAULT_FILES);
    const settings = { ...given, files: given.files ?? defaultFiles };
    const tasks = [...withHooks(collected), ...upstreamTasks(upstreamOf(settings))];
    const catalog = new Catalog(tasks, given.publishOutcomes);
    const webhookSecret = role === 'gateway' ? process.env.RAINCHECK_WEBHOOK_SECRET : undefined;
    const callbacks = new Callbacks(webhookSecret, given.callbackAllow);
    const schedules = await readSchedules(catalog.tasks);
    const files = settings.files === undefined ? undefined : await openFiles(settings.files, settings.maxFile);
    const store = proxy ?? (await kind.open({ namespace: settings.namespace }));
    // A slow check in a handler delays no HTTP request, so a nested service needs no checker processes.
    const checkerSetup = proxy ? undefined : { tasksFile: given.tasksFile, settings };
    const backend = createBackend(catalog, store, files, settings.logLevel);
    const operations = new Operations(backend, settings, callbacks, checkerSetup);
    const service = new Service(backend, operations, settings, tasks, schedules, role);
    try {
      // This machine's clock may be wrong, and the first sweep may fail or come after the first request.
      backend.clock.set((await store.oversight.counts()).now);
      if (proxy) return service;
      await backend.oldWorkers.watch();
      service.#stopRegistering = await keepFailureHookRegistered(backend);
      service.#broker = await BrokerService.open(backend, operations, settings, role === 'gateway');
    } catch (error) {
      backend.oldWorkers.stop();
      service.#stopRegistering?.();
      await store.close();
      throw error;
    }
    return service;
  }

  private constructor(
    readonly backend: Backend,
    readonly operations: Operations,
    readonly settings: ServiceSettings,
    private readonly tasks: Task[],
    schedules: Schedule[],
    role: Role,
  ) {
    this.host = hostOf(backend, settings);
    this.#background = new Background(backend, schedules, role === 'gateway');
    this.monitoring = new Monitoring(backend, schedules, this.#background.now, this.#background.heldWaits);
  }

  /** Only a process that serves HTTP needs it. */
  get remoteWorkers(): RemoteWorkers {
    const { maxBody: result, maxFile: file } = this.settings;
    this.#remoteWorkers ??= new RemoteWorkers(this.backend, this.operations.checkers, { result, file });
    return this.#remoteWorkers;
  }

  async startBackground(): Promise<void> {
    await this.#background.start();
    await this.#startFlowWorker();
    const broker = this.#broker;
    broker?.relay.start();
    if (broker) await this.#startBuiltInWorker(broker.builtInTasks, { canRun: () => broker.link.connected });
    const deferredWorker = await broker?.startDeferredWorker(this.#handlerSetup());
    if (deferredWorker) this.listeners.push(deferredWorker);
    const { callbacks } = this.operations;
    if (!callbacks.enabled) return;
    const { webhookTask } = await import('../background/webhooks.js');
    await this.#startBuiltInWorker([webhookTask(callbacks)], { capacity: CALL_SLOTS });
  }

  /** A gateway also takes the submits that come through its broker. */
  async takeBrokerSubmits(): Promise<void> {
    const submits = await this.#broker?.takeSubmits();
    if (submits) this.listeners.push(submits);
  }

  /** With a tasks file, handlers run in supervised processes; without one, in this process. */
  async work({ workers, concurrency, only, lease }: WorkSettings, tasksFile: string | undefined): Promise<void> {
    if (workers === 0) return;
    if (this.#worker) throw new SetupError('This Raincheck is already working. Call work() once.');
    const { catalog, log, metrics } = this.backend;
    const setup = this.#handlerSetup();
    const tasks = tasksToWork(catalog, only);
    if (tasks.length === 0) return;
    if (!this.backend.files) refuseUploads(tasks);
    const limits = tasks.map((task) => task.limits);
    const capacity = workers * concurrency;
    const runner = tasksFile
      ? new Supervisor({
          setup: { ...setup, tasksFile, settings: this.settings, logStyle: styleOf('stdout') },
          tasks: supervisedTasks(tasks),
          workers,
          capacity,
          callStore: this.host.callStore,
          log,
        })
      : new LocalRunner(this.tasks, setup, this.host);
    const port = storePort(this.backend);
    const intake = this.#broker?.intake(limits, capacity) ?? new StoreIntake(port.hints, limits);
    const prefetch = { ...PREFETCH, promptTasks: new Set(promptTasks(tasks)) };
    const worker = new Worker(port, runner, intake, { capacity, leaseMs: lease, log, metrics, prefetch });
    this.#worker = worker;
    await worker.start();
    addWorkerGauges(metrics, worker, capacity);
    const names = tasks.map(({ name }) => name);
    await this.#background.heartbeat.announce(() => ({
      name: worker.name,
      tasks: names,
      running: worker.running,
      capacity,
    }));
  }

  /** Gateways keep serving until the running attempts end, so that waiting callers get their results. */
  async stop(graceOver: Promise<unknown>): Promise<void> {
    const { store, files, commits, log } = this.backend;
    this.stopping = true;
    this.#background.stopSchedules();
    this.#remoteWorkers?.stopClaims();
    await this.#worker?.stop(graceOver);
    this.stopped = true;
    this.operations.close();
    await Promise.all(this.listeners.map((listener) => listener.close()));
    await Promise.all(this.#builtInWorkers.map((worker) => worker.stop(graceOver)));
    this.#stopRegistering?.();
    this.backend.oldWorkers.stop();
    await this.#background.stop();
    await this.#remoteWorkers?.close();
    await this.operations.checkers.close();
    await commits.flushed();
    await this.#broker?.close();
    await store.close();
    // A `memory:` store ends with its process, and after that nothing could serve or sweep its files.
    if (storeAt(this.settings.store).sharedWithin === 'process')
      await files?.remove(store.id).catch((err: unknown) => log.warn({ err }, 'Could not remove the files.'));
  }

  /** Every process runs batches and schedules, so they go on for as long as any does. */
  #startFlowWorker(): Promise<void> {
    const { backend } = this;
    const tasks = [scheduleTask(backend, this.operations.submitter.inputs)];
    if (backend.files)
      tasks.push(batchTask(backend, { patienceMs: BATCH_PATIENCE_MS, isStopping: () => this.stopping }));
    return this.#startBuiltInWorker(tasks, { canRun: () => !this.stopping, throttleMs: FLOW_THROTTLE_MS });
  }

  async #startBuiltInWorker(tasks: Task[], options?: BuiltInOptions): Promise<void> {
    for (const { name } of tasks) this.monitoring.builtInTasks.add(name);
    if (tasks.length === 0) return;
    const worker = builtInWorker(this.backend, tasks, this.#handlerSetup(), options);
    this.#builtInWorkers.push(worker);
    await worker.start();
  }

  #handlerSetup(): HandlerSetup {
    const { store, namespace, files, maxBody, maxFile, logLevel } = this.settings;
    const upstream = upstreamOf(this.settings);
    return { store, namespace, files, upstream, logLevel, maxResultBytes: maxBody, maxFileBytes: maxFile };
  }
}
