import type { Backend } from '../backend/backend.js';
import { announcedCommits, StoreEvents } from '../store/events.js';
import type { Task } from '../task/task.js';
import { LocalRunner } from '../worker/local-runner.js';
import type { HandlerSetup } from '../worker/messages.js';
import type { WorkerHints } from '../worker/port.js';
import { StoreIntake } from '../worker/store-intake.js';
import { storePort } from '../worker/store-port.js';
import { Worker } from '../worker/worker.js';

const CAPACITY = 256;
const LEASE_MS = 10_000;
const THROTTLE_MS = 25;

export interface BuiltInOptions {
  canRun?: () => boolean;
  capacity?: number;
  /** The hints of this long share one claim. */
  throttleMs?: number;
}

/** A worker for built-in tasks. It has its own slots, so built-in work and users' work cannot starve each other. */
export function builtInWorker(
  backend: Backend,
  tasks: Task[],
  setup: HandlerSetup,
  { canRun, capacity = CAPACITY, throttleMs = THROTTLE_MS }: BuiltInOptions = {},
): Worker {
  const { events, log, metrics } = backend;
  const port = storePort({ ...backend, commits: announcedCommits(backend) });
  const claimable = tasks.map(({ name }) => ({ name }));
  const intake = new StoreIntake(throttled(port.hints, throttleMs), claimable, canRun);
  const worker = new Worker(port, new LocalRunner(tasks, setup), intake, { capacity, leaseMs: LEASE_MS, log, metrics });
  events.on('followUp', worker.wake);
  return worker;
}

/** Nearly every hint of work is about users' tasks, and a claim for each would double the store's writes. */
function throttled(hints: WorkerHints, ms: number): WorkerHints {
  const throttledEvents = new StoreEvents();
  let pending = false;
  const emit = (): void => {
    pending = false;
    throttledEvents.emit('work');
  };
  hints.on('work', () => {
    if (!pending) setTimeout(emit, ms).unref();
    pending = true;
  });
  return throttledEvents;
}
