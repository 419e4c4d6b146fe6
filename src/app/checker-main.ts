/** A checker process. It reads and checks large inputs for its gateway, one at a time. */

import { getHeapStatistics } from 'node:v8';
import { Worker } from 'node:worker_threads';
import { CHECK_INPUT, FINGERPRINT } from '../operations/submit/checkers/input-jobs.js';
import {
  type CheckerSetup,
  type FindTask,
  type Job,
  type JobReply,
  type JobRequest,
  refusalOf,
  TaskNotFound,
} from '../operations/submit/checkers/job.js';
import { messageOf, RaincheckError } from '../protocol/errors.js';
import type { Collected } from '../task/collect.js';
import { createLog, type LogLevel } from '../telemetry/log.js';
import { runShutdownHook } from '../worker/hooks.js';
import { setProcessHost } from '../worker/host.js';
import type { CoreSettings } from './settings.js';

const COLLECT_ABOVE_BYTES = 128 * 2 ** 20;

/** Each is imported on first use, so that a process starts fast. */
const JOBS: Record<string, () => Promise<Job<never, unknown>>> = {
  input: async () => CHECK_INPUT,
  fingerprint: async () => FINGERPRINT,
  'json-rpc': async () => (await import('../api/json-rpc/read.js')).READ_REQUESTS,
  'xml-rpc': async () => (await import('../api/xml-rpc/read.js')).READ_CALLS,
  mcp: async () => (await import('../api/mcp/read.js')).READ_MESSAGE,
  grpc: async () => (await import('../api/grpc/read.js')).READ_REQUEST,
  'handler-input': async () => (await import('../remote/value-jobs.js')).HANDLER_INPUT,
  'handler-value': async () => (await import('../remote/value-jobs.js')).HANDLER_VALUE,
  message: async () => (await import('../api/messages/read.js')).READ_MESSAGE,
};

let tasksFile = '';
let loading: Promise<Collected> | undefined;
let logLevel: LogLevel = 'info';

const findTask: FindTask = async (name) => {
  loading ??= import('../task/load.js').then(({ loadTasks }) => loadTasks(tasksFile));
  const { tasks } = await loading.catch((error: unknown) => {
    throw new TaskNotFound(messageOf(error));
  });
  const task = tasks.find((each) => each.name === name);
  if (task) return task.options;
  throw new TaskNotFound(`${tasksFile} no longer exports "${name}".`);
};

async function answer({ name, argument }: JobRequest): Promise<JobReply> {
  try {
    const job = (await JOBS[name]?.()) as Job<unknown, unknown>;
    return { kind: 'done', result: await job.run(argument, findTask) };
  } catch (error) {
    if (error instanceof RaincheckError) return { kind: 'refused', refusal: refusalOf(error) };
    return { kind: error instanceof TaskNotFound ? 'no-task' : 'failed', cause: messageOf(error) };
  }
}

/** Without a forced collection, V8 lets the garbage of several large jobs pile up. */
function collectGarbage(): void {
  if (getHeapStatistics().used_heap_size > COLLECT_ABOVE_BYTES) globalThis.gc?.();
}

process.on('message', async ({ setup, request }: { setup?: CheckerSetup; request?: JobRequest }) => {
  if (setup) setProcessHost({ settings: setup.settings });
  tasksFile = setup?.tasksFile ?? tasksFile;
  logLevel = (setup?.settings as CoreSettings | undefined)?.logLevel ?? logLevel;
  // Replies go under the key `raincheck`, since the tasks file may send messages of its own.
  if (request) process.send?.({ raincheck: await answer(request) }, collectGarbage);
});
process.on('disconnect', async () => {
  const loaded = await loading?.catch(() => undefined);
  if (loaded) await runShutdownHook(loaded.hooks, () => createLog(logLevel));
  process.exit(0);
});
// An aborted check may leave promises that reject later. They must not fail the next check.
process.on('unhandledRejection', () => undefined);
// A terminal or service manager signals the whole process group, but the gateway needs us during its grace period.
for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => undefined);
// Exits if the gateway dies. It is a thread, because a schema that never returns would block the 'disconnect' event.
const ORPHAN_WATCH = `setInterval(() => process.ppid === ${Number(process.argv[2])} || process.kill(process.pid, 'SIGKILL'), 500)`;
new Worker(ORPHAN_WATCH, { eval: true, execArgv: [] }).unref();
