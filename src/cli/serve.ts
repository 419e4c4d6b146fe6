/** `serve` and `work`: start a service, and stop it on a signal. */
import { resolve } from 'node:path';
import { type Role, Service } from '../app/service.js';
import type { CoreSettings, ListenSettings, MetricsSettings, WorkSettings } from '../app/settings.js';
import { storeName } from '../app/store-name.js';
import { NO_WORKERS, NOTHING_TO_WORK_ON, tasksToWork } from '../app/worker-parts.js';
import { SetupError } from '../protocol/errors.js';
import { storeAt } from '../store/open.js';
import { collect } from '../task/collect.js';
import { limitHeapGrowth } from '../task/heap-growth.js';
import { loadTasks } from '../task/load.js';
import { createLog } from '../telemetry/log.js';
import { captureOutput } from '../telemetry/output.js';
import { flushSpans } from '../telemetry/tracing.js';
import { runShutdownHook } from '../worker/hooks.js';
import { type Host, setProcessHost } from '../worker/host.js';
import { endOfGrace, nextSignal } from './signals.js';

type WorkValues = CoreSettings & WorkSettings;

export async function serve(file: string | undefined, flags: WorkValues & ListenSettings): Promise<void> {
  const { accessFor, listen } = await import('../app/listen.js');
  const access = accessFor(flags);
  await run(file, flags, 'gateway', async (service) => `listening on ${await listen(service, access, flags)}`);
}

export async function work(file: string | undefined, flags: WorkValues & MetricsSettings): Promise<void> {
  if (storeAt(flags.store).sharedWithin === 'process') {
    throw new SetupError(
      'No other process can reach a memory: store, so "work" would have nothing to do. Use "serve", or another --store.',
    );
  }
  if (flags.workers === 0) throw new SetupError(NO_WORKERS);
  await run(file, flags, 'worker', async (service) => {
    if (tasksToWork(service.backend.catalog, flags.only).length === 0) throw new SetupError(NOTHING_TO_WORK_ON);
    const { host, metricsPort: port } = flags;
    if (port === undefined) return 'working';
    const { accessFor, listenForMetrics } = await import('../app/listen.js');
    return `working, with metrics on ${await listenForMetrics(service, accessFor(flags), { host, port })}`;
  });
}

export async function run(
  file: string | undefined,
  flags: WorkValues,
  role: Role,
  open: (service: Service) => Promise<string>,
): Promise<void> {
  if (file === undefined && flags.upstream === undefined)
    throw new SetupError('There is nothing to run. Name a tasks file, or an HTTP service with --upstream URL.');
  captureOutput();
  limitHeapGrowth();
  const host: Host = { settings: flags };
  setProcessHost(host);
  const tasksFile = file === undefined ? undefined : resolve(file);
  const loaded = tasksFile ? await loadTasks(tasksFile) : collect({});
  const log = createLog(flags.logLevel);
  try {
    const service = await Service.open(loaded, { ...flags, tasksFile }, role);
    Object.assign(host, service.host);
    await untilStopped(service, flags, open);
  } finally {
    await runShutdownHook(loaded.hooks, () => log);
  }
  await flushSpans();
  log.info('Stopped.');
}

/** `open` runs before any work is claimed, so a failed start changes nothing. It returns the line to log when ready. */
async function untilStopped(
  service: Service,
  flags: WorkValues,
  open: (service: Service) => Promise<string>,
): Promise<void> {
  const { workers, concurrency, only, namespace } = flags;
  const { log, catalog } = service.backend;
  const signal = nextSignal();
  try {
    const ready = await open(service);
    await service.work(flags, service.settings.tasksFile);
    await service.startBackground();
    const tasks = only ?? catalog.tasks.map(({ name }) => name);
    const store = storeName(flags.store);
    // Scripts wait for this line, so no log level hides it.
    log.child({}, { level: 'info' }).info({ tasks, workers, concurrency, store, namespace }, ready);
  } catch (error) {
    await service.stop(Promise.resolve());
    throw error;
  }
  await signal;
  await service.stop(endOfGrace(flags.grace, log));
}
