/** `raincheck/testing`: your tasks in your tests, with no server, on a clock that moves only when told to. */
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { LibraryCalls, type LibrarySchedules } from '../app/library-calls.js';
import type { BatchOptions, LibrarySubmitOptions, RetryOptions } from '../app/library-options.js';
import { readOptions } from '../app/setting-kinds.js';
import { CORE_SETTINGS } from '../app/settings.js';
import { createBackend } from '../backend/backend.js';
import { Catalog } from '../backend/catalog.js';
import { batchTask } from '../background/batches/batch-task.js';
import { scheduleTask } from '../background/schedule-task.js';
import type { Arguments, AsJson } from '../client/task-types.js';
import { parseLink } from '../files/layout.js';
import { openFiles } from '../files/open.js';
import { ADMIN, adminOf } from '../operations/caller.js';
import { Operations } from '../operations/operations.js';
import { type ListFilter, MAX_PAGE } from '../operations/read/listing.js';
import { outcomeJson, viewAttempt } from '../operations/read/view.js';
import { resultOf } from '../operations/result.js';
import { Callbacks } from '../operations/submit/callbacks.js';
import { DURATION_FORM, type Duration, durationHint, parseDuration } from '../protocol/duration.js';
import { invalid, RaincheckError, SetupError } from '../protocol/errors.js';
import { toJson } from '../protocol/json.js';
import { quote } from '../protocol/suggest.js';
import {
  type Attempt,
  type FileLink,
  hasEnded,
  type LogLine,
  type Operation,
  type Outcome,
  type Step,
} from '../protocol/wire.js';
import { storeAt } from '../store/open.js';
import { collect } from '../task/collect.js';
import type { Hooks } from '../task/hooks.js';
import type { Task } from '../task/task.js';
import type { LogLevel } from '../telemetry/log.js';
import { withHooks } from '../worker/hooks.js';
import { type Clock, Driver } from './driver.js';

/** How many times `finish` moves the clock before it gives up on an operation that never ends. */
const MAX_MOVES = 10_000;

export interface TestOptions {
  tasks: readonly (Task | Hooks)[] | Record<string, unknown>;
  /** Where the clock starts. Default: the real time. */
  now?: Date | string | number;
  /** Default: `memory:`. For `ctx.transaction`, give a `sqlite:` file. */
  store?: string;
  /** Default: `silent`. */
  logLevel?: LogLevel;
  /** Crash each attempt as soon as it has stored a step, and replay it, to show what a handler does more than once. */
  crashAfterEachStep?: boolean;
  gapTimeout?: Duration;
  maxBody?: string | number;
  maxFile?: string | number;
}

export type TestSubmitOptions<Uploads = unknown> = Omit<LibrarySubmitOptions<Uploads>, 'transaction' | 'callback'>;

export async function createTestRaincheck(options: TestOptions): Promise<TestRaincheck> {
  const { gapTimeout, maxBody, maxFile, maxSchedules } = CORE_SETTINGS;
  const table = {
    gapTimeout,
    maxBody,
    maxFile,
    maxSchedules,
    store: { ...CORE_SETTINGS.store, fallback: 'memory:' },
    logLevel: { ...CORE_SETTINGS.logLevel, fallback: 'silent' },
  };
  const settings = readOptions(table, options, ['tasks', 'now', 'crashAfterEachStep']);
  const clock = { now: new Date(options.now ?? Date.now()).getTime() };
  if (Number.isNaN(clock.now)) throw new SetupError('"now" must be a date, such as "2026-01-05T10:00:00Z".');
  const collected = collect(options.tasks ?? []);
  if (collected.tasks.length === 0)
    throw new SetupError('"tasks" has no tasks in it. Give an array of them, or their module.');
  const tasks = withHooks(collected);
  const catalog = new Catalog(tasks);
  const namespace = `test_${crypto.randomUUID().slice(0, 8)}`;
  const store = await storeAt(settings.store).open({ namespace, clock: () => clock.now });
  const files = await mkdtemp(join(tmpdir(), 'raincheck-test-'));
  const backend = createBackend(catalog, store, await openFiles(files), settings.logLevel);
  backend.clock = { now: () => clock.now, set: () => undefined };
  const setup = { ...settings, namespace, files, maxResultBytes: settings.maxBody, maxFileBytes: settings.maxFile };
  const operations = new Operations(backend, settings, new Callbacks(undefined));
  // With no patience, a batch never waits on a real timer.
  const flows = [
    scheduleTask(backend, operations.submitter.inputs),
    batchTask(backend, { patienceMs: 0, isStopping: () => false }),
  ];
  const driver = await Driver.open(backend, [...tasks, ...flows], setup, {
    clock,
    crashes: options.crashAfterEachStep === true,
  });
  return new TestRaincheck(operations, driver, clock, setup);
}

export class TestRaincheck {
  readonly #calls = new LibraryCalls(
    async () => this.operations,
    () => this.setup.maxBody,
  );
  /** Their ticks run as the clock moves. */
  readonly schedules: LibrarySchedules = this.#calls.schedules;

  constructor(
    private readonly operations: Operations,
    private readonly driver: Driver,
    private readonly clock: Clock,
    private readonly setup: { files: string; maxBody: number },
  ) {}

  get now(): Date {
    return new Date(this.clock.now);
  }

  /** Stores the operation. Nothing runs until you say so. */
  submit<Sent, Uploads = unknown>(
    task: Task<string, Sent, unknown, unknown, Uploads> | string,
    ...[input, options = {}]: Arguments<NoInfer<Sent>, TestSubmitOptions<NoInfer<Uploads>>>
  ): Promise<Operation> {
    return this.#calls.submit(task, input, options as TestSubmitOptions);
  }

  /** Stores a batch. Nothing runs until you say so. */
  batch<Sent>(
    task: Task<string, Sent> | string,
    inputs: Iterable<NoInfer<Sent>> | AsyncIterable<NoInfer<Sent>>,
    options: Omit<BatchOptions, 'callback'> = {},
  ): Promise<Operation> {
    return this.#calls.batch(task, inputs, options);
  }

  /** Submits, moves the clock through any delay, retries, sleeps and timeouts, and gives the result. */
  async run<Sent, Result, Uploads = unknown>(
    task: Task<string, Sent, Result, unknown, Uploads> | string,
    ...rest: Arguments<NoInfer<Sent>, TestSubmitOptions<NoInfer<Uploads>>>
  ): Promise<AsJson<Result>> {
    const { id } = await this.submit(task, ...rest);
    if ((await this.finish(id)).waitsFor !== 'signal') return this.result(id);
    const waits = (await this.steps(id)).filter(({ kind, finishedAt }) => kind === 'signal' && !finishedAt);
    const cause = `The operation waits for the signal ${waits.map(({ name }) => quote(name)).join(' or ')}, which run() cannot send.`;
    throw new RaincheckError('not_ready', `${cause} Use submit(), signal() and finish().`);
  }

  /** Runs all that can run at this time, and waits for it. */
  drain(): Promise<void> {
    this.driver.awaitAll();
    return this.driver.settle();
  }

  /** Starts what can start, and leaves it running: for looking at progress, canceling, or timing out. */
  start(): Promise<void> {
    return this.driver.start(false);
  }

  /** Moves the clock, running each thing as it comes due. */
  async advance(by: Duration): Promise<void> {
    const ms = parseDuration(by);
    if (ms === undefined) throw invalid(`advance takes ${DURATION_FORM}.${durationHint(by)}`);
    const until = this.clock.now + ms;
    await this.driver.settle();
    while (this.clock.now < until) await this.#moveTo(Math.min(until, this.driver.nextAt()));
  }

  async get(id: string): Promise<Operation> {
    return this.operations.view(await this.operations.get(ADMIN, id), ADMIN);
  }

  /** Rejects with `OperationFailed`, or as `not_ready`. */
  async result<Result = unknown>(id: string): Promise<Result> {
    return JSON.parse(resultOf(await this.operations.fetch(ADMIN, id), ADMIN).result);
  }

  async attempts(id: string): Promise<Attempt[]> {
    return (await this.operations.attempts(ADMIN, id)).map((record) => viewAttempt(record, ADMIN));
  }

  /** Newest first, up to 1,000. */
  async list(filter: Omit<ListFilter, 'limit' | 'cursor'> = {}): Promise<Operation[]> {
    return (await this.#calls.list({ ...filter, limit: MAX_PAGE })).operations;
  }

  /** What a reader of this key has been shown so far, up to 1,000. */
  async outcomes(stream: string, key: string, { tenant }: { tenant?: string } = {}): Promise<Outcome[]> {
    const { entries } = await this.operations.outcomes(adminOf(tenant), { stream, key, limit: MAX_PAGE });
    return entries.map((entry) => JSON.parse(outcomeJson(entry, ADMIN)));
  }

  async file(link: FileLink): Promise<Buffer> {
    return buffer((await this.operations.file(parseLink(link))).read());
  }

  async cancel(id: string): Promise<Operation> {
    return this.operations.view(await this.operations.cancel(ADMIN, id), ADMIN);
  }

  async retry(id: string, options?: RetryOptions): Promise<Operation> {
    return this.operations.view(await this.operations.retry(ADMIN, id, options), ADMIN);
  }

  /** Stores the signal, as an admin. Nothing runs until you say so. */
  async signal(id: string, name: string, value?: unknown): Promise<Operation> {
    return this.operations.view(
      await this.operations.signal(ADMIN, id, name, toJson(value, this.setup.maxBody)),
      ADMIN,
    );
  }

  /** In the order in which they were first stored, up to 1,000. */
  async steps(id: string): Promise<Step[]> {
    return (await this.operations.steps(ADMIN, id, { limit: MAX_PAGE })).steps;
  }

  /** The values that stand: what a reader who has obeyed every reset now holds. */
  async output<Value = unknown>(id: string): Promise<Value[]> {
    await this.driver.flush(id);
    const values: Value[] = [];
    for (let after = 0; ; ) {
      const page = await this.operations.output(ADMIN, id, after);
      if (page.next === after) return values;
      if (page.reset) values.length = page.reset.keep;
      for (const { text } of page.values) values.push(JSON.parse(text));
      after = page.next;
    }
  }

  /** The last 1,000 lines of `ctx.log`. Their times are real, not the test's clock's. */
  async logs(id: string): Promise<LogLine[]> {
    await this.driver.flush(id);
    return (await this.#calls.logs(id)).logs;
  }

  /** Moves the clock until the operation has ended, or waits for a signal with no timeout. */
  async finish(id: string): Promise<Operation> {
    await this.drain();
    for (let moves = 0; moves < MAX_MOVES && (await this.#dependsOnTime(id)); moves++) {
      if (!(await this.#moveTo(this.driver.nextAt()))) break;
    }
    return this.get(id);
  }

  async close(): Promise<void> {
    await this.driver.close();
    this.operations.close();
    await this.driver.backend.store.close();
    await rm(this.setup.files, { recursive: true, force: true });
  }

  async #dependsOnTime(id: string): Promise<boolean> {
    const { status, waitsFor, wakesAt } = await this.get(id);
    return !hasEnded(status) && (waitsFor !== 'signal' || wakesAt !== undefined);
  }

  async #moveTo(time: number): Promise<boolean> {
    if (!Number.isFinite(time)) return false;
    this.clock.now = time;
    await this.driver.settle();
    return true;
  }
}
