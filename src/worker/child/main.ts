/** A handler process. It runs attempts and reports on them. Its parent, the worker, handles leases and timeouts. */
import { type CompileCache, compileCache } from '../../loader/cache.js';
import { messageOf } from '../../protocol/errors.js';
import { currentAttempt } from '../../task/current-attempt.js';
import { trackAllPrograms } from '../../task/foreign/spawned.js';
import { hideYoungGenerationFlag } from '../../task/heap-growth.js';
import { loadTasks } from '../../task/load.js';
import { describeThrown } from '../../task/thrown.js';
import { upstreamTasks } from '../../task/upstream/tasks.js';
import { createLog, logToWorker } from '../../telemetry/log.js';
import { STREAMS, setBlocking } from '../../telemetry/output.js';
import { flushSpans } from '../../telemetry/tracing.js';
import { runShutdownHook, withHooks } from '../hooks.js';
import { type CallStore, type StoreAnswer, setProcessHost } from '../host.js';
import { type Envelope, type FromHandlers, type ProcessSetup, type ToHandlers, unwrap } from '../messages.js';
import { Handlers } from './handlers.js';
import { LoopWatch } from './loop-watch.js';

const outbox: FromHandlers[] = [];
const channel = { post, flush, isBackedUp: false };

function flush(): Promise<void> {
  return new Promise((resolve) => {
    if (outbox.length === 0) return resolve();
    const hasRoom = process.send?.({ raincheck: outbox.splice(0) } satisfies Envelope<FromHandlers>, () => {
      channel.isBackedUp = false;
      resolve();
    });
    channel.isBackedUp = hasRoom === false;
  });
}

function post(message: FromHandlers): void {
  if (outbox.push(message) === 1) setImmediate(flush);
}

let causeOfDeath: string | undefined;

function die(cause: string): void {
  causeOfDeath = cause;
  process.exit(1);
}

const storeCalls = new Map<number, (answer: StoreAnswer) => void>();
let lastStoreCall = 0;

const callStore: CallStore = (call) =>
  new Promise((resolve) => {
    storeCalls.set(++lastStoreCall, resolve);
    post({ kind: 'store-call', number: lastStoreCall, call });
  });

const watch = new LoopWatch(Number(process.argv[2]));
let handlers: Handlers | undefined;
let shutDown: (() => Promise<void>) | undefined;

async function start({ settings, logStyle, ...setup }: ProcessSetup, compiled: CompileCache): Promise<void> {
  const host = { settings, callStore, isRemote: setup.gateway !== undefined };
  setProcessHost(host);
  logToWorker(logStyle);
  Object.assign(compileCache, compiled);
  const loaded = await loadTasks(setup.tasksFile);
  shutDown = () => runShutdownHook(loaded.hooks, () => createLog(setup.logLevel));
  const tasks = [...withHooks(loaded), ...upstreamTasks(setup.upstream)];
  handlers = new Handlers(tasks, setup, channel, { host, watch });
  post({ kind: 'ready', tasks: tasks.map(({ name }) => name), hasShutdownHook: loaded.hooks.onShutdown !== undefined });
}

function onMessage(message: ToHandlers): void {
  if (message.kind === 'run') handlers?.run(message.job);
  else if (message.kind === 'journal-answer') handlers?.answer(message.key, message.number, message.answer);
  else if (message.kind === 'abort') handlers?.abort(message.key, message.reason);
  else if (message.kind === 'setup')
    start(message.setup, message.compiled).catch((error: unknown) => die(messageOf(error)));
  else {
    storeCalls.get(message.number)?.(message.answer);
    storeCalls.delete(message.number);
  }
}

process.on('message', (envelope) => {
  for (const message of unwrap<ToHandlers>(envelope)) onMessage(message);
});
process.on('uncaughtException', (thrown) => die(`Uncaught: ${describeThrown(thrown)}`));
process.on('unhandledRejection', (thrown) => die(`Unhandled rejection: ${describeThrown(thrown)}`));
process.on('exit', () => {
  post({ kind: 'dying', cause: causeOfDeath, task: currentAttempt.getStore()?.job.task });
  void flush();
  handlers?.sendLastLogLines();
});
process.on('disconnect', async () => {
  // If attempts are still running, the worker has died, and there is no time for the onShutdown hook.
  if (handlers?.keys.size === 0) await shutDown?.();
  await flushSpans();
  process.exit(0);
});
// A service manager may signal every process at once. The parent decides when handlers stop.
for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => undefined);
// The worker always reads these pipes, so writes can block, and a crash loses none. An error means the worker is gone.
for (const name of STREAMS) {
  setBlocking(name, true);
  process[name].on('error', () => undefined);
}
trackAllPrograms();
hideYoungGenerationFlag();
