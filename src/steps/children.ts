/** `ctx.call`, `ctx.map` and `ctx.submit`. */

import { randomBytes } from 'node:crypto';
import { childId, randomId } from '../lifecycle/ids.js';
import { shown } from '../protocol/keys.js';
import { quote, suggest } from '../protocol/suggest.js';
import { keyingOptions } from '../task/check-input.js';
import type { AnyTaskOptions } from '../task/options.js';
import { atOf, delayOf, priorityOf } from '../task/start-options.js';
import type { ChildOptions, MapOptions } from '../task/step-types.js';
import { isBuiltIn } from '../task/task.js';
import { TaskError } from '../task/task-error.js';
import { endSpan, startStepSpan, traceparentOf } from '../telemetry/tracing.js';
import type { Call, Plan } from './call.js';
import { type ChildInput, ChildInputs } from './child-inputs.js';
import type { ChildOutcomes } from './child-outcomes.js';
import type { CheckedChild, ChildrenRequest, JournalWrite } from './host.js';
import { requireSameInputs, sampleInputs } from './input-samples.js';
import { MAX_MAP_INPUTS } from './limits.js';
import { lineageBelow } from './lineage.js';
import { checkOptions, jammed, Misuse } from './misuse.js';
import { type ChildrenRecord, type JournalRecord, keyOf, namedEntry } from './records.js';
import type { Replay } from './replay.js';
import { refusalBy } from './stored-errors.js';

/** The most in one append. A store accepts about this many in the time that a worker runs one claim's handlers. */
const BATCH_CHILDREN = 128;
const BATCH_BYTES = 4 * 2 ** 20;

export type NamedTask = { name: string } | string;
type Start = Pick<ChildrenRequest, 'priority' | 'delayMs' | 'at'>;

interface Children extends Start {
  task: NamedTask;
  inputs: unknown[];
  width?: number;
  failsFast: boolean;
}

export function planSubmit(
  replay: Replay,
  name: string,
  named: NamedTask,
  input: unknown,
  options: ChildOptions = {},
): Plan {
  const start = startOf(name, checkOptions(name, options, ['delay', 'at', 'priority']));
  return {
    work: (call) =>
      starting(replay, call, async (traceparent) => {
        const task = findTask(replay, name, named);
        const checked = await new ChildInputs(replay.host, task, call).check(input);
        const child = { ...checked, id: checked.id ?? randomId() };
        const children = { task: task.name, keyedBy: keyingOptions(task), children: [child], traceparent, ...start };
        await replay.journal.append(
          { entries: [namedEntry({ kind: 'submit', name, child: child.id })], children },
          { advances: true },
        );
      }),
    value: ({ child }) => ({ id: child }),
  };
}

export function planCall(
  replay: Replay,
  name: string,
  task: NamedTask,
  input: unknown,
  options: ChildOptions = {},
): Plan {
  const start = startOf(name, checkOptions(name, options, ['delay', 'at', 'priority']));
  return {
    work: (call) => runChildren(replay, call, { task, inputs: [input], failsFast: true, ...start }),
    value: ({ children }) => children?.all()[0]?.result,
  };
}

export function planMap(
  replay: Replay,
  name: string,
  task: NamedTask,
  given: Iterable<unknown>,
  options: MapOptions = {},
): Plan {
  const { concurrency: width, onFailure = 'cancel' } = checkOptions(name, options, [
    'concurrency',
    'onFailure',
    'priority',
  ]);
  if (width !== undefined && !(Number.isInteger(width) && width >= 1) && width !== Number.POSITIVE_INFINITY)
    throw new Misuse(`Step ${quote(name)}: The concurrency must be a whole number from 1, not ${shown(width)}.`);
  if (onFailure !== 'cancel' && onFailure !== 'continue')
    throw new Misuse(
      `Step ${quote(name)}: onFailure cannot be ${shown(onFailure)}. ${suggest(String(onFailure), ['cancel', 'continue'])}`,
    );
  const inputs = listOf(name, given);
  const failsFast = onFailure === 'cancel';
  const children = {
    task,
    inputs,
    failsFast,
    width: width && width < inputs.length ? width : undefined,
    ...startOf(name, options),
  };
  return {
    work: (call) => runChildren(replay, call, children),
    value({ children: outcomes }) {
      requireSameInputs(name, inputs, outcomes as ChildOutcomes);
      const all = (outcomes as ChildOutcomes).all();
      replay.host.progress({ done: all.length, total: all.length });
      if (!failsFast) return all;
      // There can be a failure here only if a deploy changed onFailure while the children ran.
      const error = all.find((each) => each.error)?.error;
      if (error) throw new TaskError(error.code, error.message);
      return all.map(({ result }) => result);
    },
  };
}

function listOf(name: string, given: Iterable<unknown>): unknown[] {
  if (typeof given !== 'object' || typeof given?.[Symbol.iterator] !== 'function')
    throw new Misuse(
      `Step ${quote(name)} needs an array of inputs, as in ctx.map(name, task, inputs), not ${shown(given)}.`,
    );
  const inputs: unknown[] = [];
  for (const input of given) {
    if (inputs.push(input) <= MAX_MAP_INPUTS) continue;
    const cause = `Step ${quote(name)} is past the limit of ${MAX_MAP_INPUTS} inputs in one map.`;
    throw new Misuse(
      `${cause} Give each child several of them, or map over children that map in turn.`,
      'too_many_steps',
    );
  }
  return inputs;
}

function startOf(name: string, options: ChildOptions): Start {
  try {
    return { priority: priorityOf(options), delayMs: delayOf(options), at: atOf(options) };
  } catch (error) {
    throw new Misuse(`Step ${quote(name)}: ${(error as Error).message}`);
  }
}

function findTask({ host: { tasks } }: Replay, step: string, named: NamedTask): AnyTaskOptions {
  const name = typeof named === 'string' ? named : named?.name;
  if (typeof name !== 'string')
    throw new Misuse(`Step ${quote(step)} needs a task, or a task's name, after its own name, not ${shown(named)}.`);
  const found = isBuiltIn(name) ? undefined : tasks.get(name);
  if (found) return found.options;
  const fix =
    typeof named === 'string'
      ? suggest(
          name,
          [...tasks.keys()].filter((each) => !isBuiltIn(each)),
        )
      : 'Export it from the tasks file.';
  throw new Misuse(
    `Step ${quote(step)} runs task ${quote(name)}, which is not among the tasks. ${fix}`,
    'unknown_task',
  );
}

/** The children's attempts go under a span for the step that started them. A refusal is stored, like any outcome. */
async function starting(
  { host, journal }: Replay,
  { kind, name, key }: Call,
  start: (traceparent?: string) => Promise<void>,
): Promise<void> {
  const span = startStepSpan(kind, name, host.span);
  try {
    await start(span && traceparentOf(span));
  } catch (thrown) {
    if (!(thrown instanceof TaskError)) throw thrown;
    const failure = refusalBy(thrown);
    const record: JournalRecord = { kind: 'refusal', of: kind as 'call' | 'map' | 'submit', name, failure };
    const entry = { name: keyOf(`refusal ${journal.history.retries}`, key), text: JSON.stringify(record) };
    await journal.append({ entries: [entry] }, { advances: true });
  } finally {
    if (span) endSpan(span);
  }
}

async function runChildren(replay: Replay, call: Call, children: Children): Promise<void> {
  while (!call.isReady) {
    const { round, latest } = replay.stateOf(call)?.children ?? {};
    const isStarted =
      round && (round.interrupted || round.through === latest?.total || (round.failure && latest?.failsFast));
    if (isStarted || replay.host.stopped) await replay.park(call);
    else await starting(replay, call, (traceparent) => startRound(replay, call, children, traceparent));
  }
}

/** Starts a round, or the rest of one that a crash cut short. Every input is checked before any child starts. */
async function startRound(
  replay: Replay,
  call: Call,
  children: Children,
  traceparent: string | undefined,
): Promise<void> {
  const { journal, host } = replay;
  const { name, kind } = call;
  const { width, priority, delayMs, at } = children;
  const known = replay.stateOf(call)?.children;
  const inputs = known ? requireSameInputs(name, children.inputs, known) : children.inputs;
  const task = findTask(replay, name, children.task);
  const { below, held } = lineageBelow(host, name);
  const base = {
    kind: kind as ChildrenRecord['kind'],
    name,
    task: task.name,
    group: known?.round?.group ?? randomBytes(10).toString('hex'),
    seed: known?.latest.task === task.name ? known.latest.seed : randomId(),
    total: inputs.length,
    failsFast: known?.latest.failsFast ?? children.failsFast,
  };
  const from = known?.round?.through ?? 0;
  const checked = await new ChildInputs(host, task, call, held).checkAll(inputs, from, known, base.failsFast);
  const request = {
    task: task.name,
    keyedBy: keyingOptions(task),
    isRetry: known?.isRetry,
    priority,
    delayMs,
    at,
    traceparent,
    lineage: below,
  };

  let sample = kind === 'map' && !known ? sampleInputs(inputs) : undefined;
  for (const { through, batch } of batchesOf(checked, inputs.length)) {
    const record: ChildrenRecord = { ...base, through, started: 0, sample };
    sample = undefined;
    const started: CheckedChild[] = [];
    const indexes: number[] = [];
    for (const { index, child, first, refusal } of batch) {
      if (first !== undefined) record.same = [...(record.same ?? []), [index, first]];
      if (refusal !== undefined) record.refused = [...(record.refused ?? []), [index, refusal]];
      if (!child) continue;
      record.started = started.push({ ...child, id: child.id ?? childId(base.seed, index) });
      indexes.push(index);
    }
    if (kind === 'call') record.child = started[0]?.id ?? known?.latest.child;
    const group = { name: base.group, indexes, width, failsFast: base.failsFast };
    const given: JournalWrite = {
      entries: [{ name: `children:${base.group}:${through}`, text: JSON.stringify(record) }],
      children: started.length > 0 ? { ...request, children: started, group } : undefined,
    };
    const write = journal.prepare(given, { advances: true });
    const answer = await journal.send(write);
    if (answer.kind === 'deadlock') throw jammed(name, task.name, answer.limit);
    if (through === inputs.length) return journal.follow(write, answer);
    // Reading outcomes here would only slow the start of the rest. A child that fails closes the group instead.
    if (answer.kind === 'closed' || host.stopped) return journal.catchUp();
  }
}

/** There is always a last batch, through `total`, even if it is empty. */
function* batchesOf(checked: ChildInput[], total: number): Iterable<{ through: number; batch: ChildInput[] }> {
  let batch: ChildInput[] = [];
  let bytes = 0;
  for (const each of checked) {
    if (batch.length === BATCH_CHILDREN || bytes >= BATCH_BYTES) {
      yield { through: each.index, batch };
      [batch, bytes] = [[], 0];
    }
    batch.push(each);
    bytes += each.child?.input.length ?? 0;
  }
  yield { through: total, batch };
}
