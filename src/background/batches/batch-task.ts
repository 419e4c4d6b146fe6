/**
 * The built-in task that runs a batch. It starts the children a window at a time, so that a million inputs neither fill
 * the tenant's queue nor take long to cancel. The children of one *round* are one group, whose outcomes the store appends
 * to the batch's journal. A retry by hand begins another round, for the inputs that have no outcome or were canceled.
 */
import { randomBytes } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Backend } from '../../backend/backend.js';
import { limitsFor } from '../../backend/limits.js';
import { childId, randomId } from '../../lifecycle/ids.js';
import type { BatchInput } from '../../operations/submit/batches.js';
import { BATCH_TASK, type BatchResult, type Progress } from '../../protocol/wire.js';
import type { CheckedChild, JournalAnswer } from '../../steps/host.js';
import type { StoredProgress } from '../../steps/suspension.js';
import type { Context } from '../../task/context.js';
import { builtInTask, type Task } from '../../task/task.js';
import { isTaskError, TaskError } from '../../task/task-error.js';
import { AttemptContext } from '../../worker/child/context.js';
import type { Run } from '../../worker/child/run.js';
import { ChildrenFile } from './children-file.js';
import { emptySurvey, readOutcomes, resultLines, surveyOutcomes, surveyWithLines } from './outcomes.js';

/** The most children that are live at once. */
const WINDOW = 2000;
const APPEND_CHILDREN = 250;
const APPEND_BYTES = 4 * 2 ** 20;
const FIRST_POLL_MS = 10;
/** Polls that are closer together than this only probe. Later ones read every outcome, to keep the progress exact. */
const PROBE_WITHIN_MS = 100;
const SHORTEST_WAIT_MS = 1000;
const LONGEST_WAIT_MS = 60_000;
const LOWEST_PRIORITY = -100;

/** The journal entry that each append replaces, so that an attempt need not read what came before. A stored format. */
const CHECKPOINT = 'checkpoint';
interface Checkpoint {
  /** The children's ids are derived from this one. */
  seed: string;
  group: string;
  isRetry?: true;
  /** The next input, and where its line begins. */
  index: number;
  offset: number;
  /** How many of the round's children have been started, and how many of those had ended by the position `seen`. */
  started: number;
  ended: number;
  seen: number;
}

export interface BatchOptions {
  /** How long an attempt watches a full window before it gives up its lease. */
  patienceMs: number;
  isStopping(): boolean;
}

export function batchTask(backend: Backend, options: BatchOptions): Task {
  return builtInTask(BATCH_TASK, (input: BatchInput, ctx) => new Batch(backend, input, ctx, options).run());
}

class Batch {
  readonly #run: Run;
  #state: Checkpoint = newRound(randomId(), 0);
  /** When children were last started, on the store's clock. */
  #startedAt = 0;

  constructor(
    private readonly backend: Backend,
    private readonly input: BatchInput,
    private readonly ctx: Context,
    private readonly options: BatchOptions,
  ) {
    this.#run = AttemptContext.runOf(ctx);
  }

  /** Resolves to nothing if the attempt has been left. */
  async run(): Promise<BatchResult | undefined> {
    const { input } = this;
    await this.#resume();
    if (this.#state.index < input.total) await this.#startChildren();
    if (this.#run.ended) return undefined;
    await this.#catchUp();
    const { index, started, ended } = this.#state;
    if (index < input.total || ended < started) return this.#suspend();
    return this.#writeResults();
  }

  async #writeResults(): Promise<BatchResult> {
    const { backend, ctx, input } = this;
    const { isRetry, group } = this.#state;
    const survey = isRetry ? await surveyOutcomes(backend.store, ctx.id, input.total, group) : emptySurvey(input.total);
    const lines = (isRetry ? resultLines : surveyWithLines)(backend.store, ctx.id, survey);
    const results = await ctx.file('results.jsonl', lines, { type: 'application/x-ndjson' }).catch(explainSize);
    const succeeded = survey.successes.reduce((sum, each) => sum + each, 0);
    return { succeeded, failed: input.total - succeeded, results };
  }

  async #resume(): Promise<void> {
    const [entry] = (await this.backend.store.readJournal({ id: this.ctx.id, names: [CHECKPOINT] })).entries;
    if (entry) [this.#state, this.#startedAt] = [JSON.parse(entry.text), entry.at];
    await this.#catchUp();
  }

  async #catchUp(): Promise<void> {
    for await (const { position, outcome, isEnding } of readOutcomes(
      this.backend.store,
      this.ctx.id,
      this.#state.seen,
    )) {
      if (isEnding) this.#state = { ...newRound(this.#state.seed, position), isRetry: true };
      if (outcome?.group === this.#state.group) this.#state.ended++;
      this.#state.seen = position;
    }
    this.ctx.progress(this.#progress());
  }

  /**
   * In a first round, each entry after `seen` is an outcome of the round, apart from the attempt's own. So outcomes can
   * be counted without being read. An ending would be miscounted, but after one this attempt can store nothing.
   */
  #skipTo(position: number, ownEntries = 0): void {
    this.#state.ended += position - this.#state.seen - ownEntries;
    this.#state.seen = position;
    this.ctx.progress(this.#progress());
  }

  /** Counts `count` more outcomes, if there are that many. */
  async #probe(count: number): Promise<void> {
    const range = { id: this.ctx.id, after: this.#state.seen + count - 1, limit: 1, maxBytes: 1 };
    const [entry] = (await this.backend.store.readJournal(range)).entries;
    if (entry) this.#skipTo(entry.position);
  }

  /** Returns once every child has been started, or the attempt has been left. */
  async #startChildren(): Promise<void> {
    const { backend, ctx, input } = this;
    const task = backend.catalog.offered.find(({ name }) => name === input.task);
    // Another process may have another tasks file.
    if (!task) return this.#suspend(this.#waitMs());
    const { maxQueued = Number.POSITIVE_INFINITY } = await limitsFor(backend, task, ctx.tenant);
    // The other half of `maxQueued` is left for the tenant's other submits.
    const window = Math.max(1, Math.min(WINDOW, Math.floor(maxQueued / 2)));
    // Children that wait for one key must not keep those of the next from starting.
    const isKeyed = task.options.perKey !== undefined || task.options.order?.mode === 'serial';
    const mayWiden = isKeyed && maxQueued === Number.POSITIVE_INFINITY;
    const earlier = this.#state.isRetry ? await surveyOutcomes(backend.store, ctx.id, input.total) : undefined;
    const file = await ChildrenFile.open(backend, ctx.id, this.#state.offset, input.bytes);
    try {
      while (this.#state.index < input.total && !this.#run.ended) {
        const room = await this.#waitForRoom(window, mayWiden);
        if (this.options.isStopping() || this.#run.stopped) return this.#suspend(0);
        if (room === 0) return this.#suspend(this.#waitMs());
        await this.#append(file, Math.min(room, APPEND_CHILDREN), (index) => Boolean(earlier?.positions[index]));
      }
    } finally {
      await file.close();
    }
  }

  /** Waits for an eighth of the window, so that slow children cost few writes. Resolves to 0 if that takes too long. */
  async #waitForRoom(window: number, mayWiden: boolean): Promise<number> {
    const room = (): number => window - this.#state.started + this.#state.ended;
    for (let pauseMs = FIRST_POLL_MS; room() < window / 8; pauseMs *= 2) {
      if (this.#state.isRetry || pauseMs > PROBE_WITHIN_MS) await this.#catchUp();
      else await this.#probe(Math.ceil(window / 8 - room()));
      if (room() >= window / 8) break;
      if (mayWiden && (await this.#isQueueDry())) return APPEND_CHILDREN;
      if (2 * pauseMs > this.options.patienceMs) return 0;
      await sleep(pauseMs);
    }
    return room();
  }

  async #isQueueDry(): Promise<boolean> {
    const { tasks } = await this.backend.store.oversight.counts();
    return (tasks.find(({ task }) => task === this.input.task)?.ready ?? 0) < APPEND_CHILDREN;
  }

  async #append(file: ChildrenFile, most: number, isDone: (index: number) => boolean): Promise<void> {
    const { ctx, input } = this;
    const state = { ...this.#state };
    const children = new Map<string, CheckedChild>();
    const indexes: number[] = [];
    for (let bytes = 0; state.index < input.total && children.size < most && bytes < APPEND_BYTES; state.index++) {
      const child = await file.peek();
      const id = child.id ?? childId(state.seed, state.index);
      // Inputs with one identity share a child, which an append may name only once.
      if (children.has(id)) break;
      state.offset += file.take();
      if (isDone(state.index)) continue;
      children.set(id, { ...child, id });
      indexes.push(state.index);
      bytes += child.input.length;
    }
    state.started += children.size;
    const request = {
      task: input.task,
      children: [...children.values()],
      isRetry: state.isRetry,
      // The tenant's other work of this task goes first.
      priority: Math.max(LOWEST_PRIORITY, input.priority - 1),
      traceparent: ctx.traceparent,
      group: { name: state.group, indexes, failsFast: false },
    };
    // The first entry's name makes the append safe to repeat.
    const entries = [
      { name: `children:${state.group}:${state.index}`, text: '{}' },
      { name: CHECKPOINT, replaces: true, text: JSON.stringify(state) },
    ];
    const answer = await this.#run.ask({
      verb: 'append',
      entries,
      resetsFailures: true,
      children: children.size > 0 ? request : undefined,
    });
    await this.#afterAppend(answer, state, entries.length);
  }

  async #afterAppend(answer: JournalAnswer, state: Checkpoint, ownEntries: number): Promise<void> {
    if (answer.kind === 'refused') throw new Error(answer.cause);
    if (answer.kind !== 'written' && answer.kind !== 'taken') {
      this.#run.leave({ kind: 'handed-back', detail: 'It was canceled, or lost its lease.' });
      return;
    }
    this.#state = state;
    this.#startedAt = this.backend.clock.now();
    if (state.isRetry) return;
    // The answer to a repeat does not say where its entries are.
    if (answer.kind === 'written') this.#skipTo(answer.position, ownEntries);
    else await this.#catchUp();
  }

  /** The longer the window has been full, the longer it is likely to stay so. Its last child's end also wakes the batch. */
  #waitMs(): number {
    const fullForMs = this.#startedAt === 0 ? 0 : this.backend.clock.now() - this.#startedAt;
    return Math.ceil(Math.min(LONGEST_WAIT_MS, Math.max(SHORTEST_WAIT_MS, fullForMs)));
  }

  #suspend(inMs?: number): undefined {
    const { seen } = this.#state;
    const wakeAt = inMs === undefined ? undefined : Math.floor(this.backend.clock.now()) + inMs;
    // Each later entry is an outcome, once the attempt's own appends have been seen.
    const progress = JSON.stringify({
      ...this.#progress(),
      seen: inMs === 0 ? undefined : seen,
    } satisfies StoredProgress);
    this.#run.leave({ kind: 'suspend', waitsFor: 'children', seen, wakeAt, inMs, progress });
  }

  #progress(): Progress {
    const { index, started, ended } = this.#state;
    return { done: index - started + ended, total: this.input.total };
  }
}

/** The only mistake that `ctx.file` can find here is the size. */
function explainSize(error: unknown): never {
  if (!isTaskError(error)) throw error;
  const fix = 'Raise it, and retry the batch, which runs none of them again. Or list them by their parent.';
  throw new TaskError(
    'invalid_output',
    `Every child has ended, but their results together are past --max-file. ${fix}`,
  );
}

function newRound(seed: string, seen: number): Checkpoint {
  return { seed, group: randomBytes(10).toString('hex'), index: 0, offset: 0, started: 0, ended: 0, seen };
}
