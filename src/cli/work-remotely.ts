/** `work --url`: starts a remote worker, and stops it on a signal. */
import { resolve } from 'node:path';
import { RemoteWorker } from '../app/remote-worker.js';
import type { CoreSettings, MetricsSettings, WorkSettings } from '../app/settings.js';
import { NO_WORKERS } from '../app/worker-parts.js';
import { SetupError } from '../protocol/errors.js';
import { loadTasks } from '../task/load.js';
import { createLog } from '../telemetry/log.js';
import { captureOutput } from '../telemetry/output.js';
import { flushSpans } from '../telemetry/tracing.js';
import { runShutdownHook } from '../worker/hooks.js';
import { setProcessHost } from '../worker/host.js';
import { flagOf } from './flags.js';
import { serverUrl } from './remote/server-url.js';
import { endOfGrace, nextSignal } from './signals.js';

const GATEWAYS_OWN: (keyof CoreSettings)[] = ['store', 'namespace', 'broker', 'files', 'maxBody', 'maxFile'];

type Flags = CoreSettings & WorkSettings & MetricsSettings & { workerUrl?: string };

/** `typed` names the settings that were given as flags. Variables may be meant for a gateway on the same machine. */
export async function workRemotely(file: string | undefined, flags: Flags, typed: string[]): Promise<void> {
  const misplaced = GATEWAYS_OWN.find((name) => typed.includes(name));
  if (misplaced)
    throw new SetupError(`A worker with --url uses the gateway's --${flagOf(misplaced)}. Leave that flag out here.`);
  if (file === undefined) throw new SetupError('There is nothing to run. Name a tasks file.');
  if (flags.workers === 0) throw new SetupError(NO_WORKERS);
  const workerUrl = serverUrl(flags.workerUrl, {}, 'RAINCHECK_WORKER_KEY');
  captureOutput();
  setProcessHost({ settings: flags, isRemote: true });
  const tasksFile = resolve(file);
  const loaded = await loadTasks(tasksFile);
  const log = createLog(flags.logLevel);
  const stopping = new AbortController();
  const signal = nextSignal().then(() => stopping.abort());
  let worker: RemoteWorker | undefined;
  let graceOver: Promise<unknown> = Promise.resolve();
  try {
    worker = new RemoteWorker(loaded, { ...flags, workerUrl, tasksFile }, log);
    const { host, noAuth, metricsPort: port, workers, concurrency } = flags;
    const metricsUrl =
      port !== undefined &&
      (await (await import('../app/remote-metrics.js')).serveMetrics(worker, { host, port, noAuth }));
    if (await worker.start(stopping.signal)) {
      const ready = `working for ${workerUrl}${metricsUrl ? `, with metrics on ${metricsUrl}` : ''}`;
      // Scripts wait for this line, so no log level hides it.
      log.child({}, { level: 'info' }).info({ tasks: worker.tasks, workers, concurrency }, ready);
      await signal;
      graceOver = endOfGrace(flags.grace, log);
    }
  } finally {
    await worker?.stop(graceOver);
    await runShutdownHook(loaded.hooks, () => log);
  }
  await flushSpans();
  log.info('Stopped.');
}
