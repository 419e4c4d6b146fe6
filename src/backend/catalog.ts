import { type Policy, packPolicy } from '../lifecycle/policy.js';
import { parseDuration } from '../protocol/duration.js';
import { RaincheckError, SetupError } from '../protocol/errors.js';
import { quote, suggest } from '../protocol/suggest.js';
import type { ClaimableTask, Terms } from '../store/store.js';
import type { AnyTaskOptions } from '../task/options.js';
import { policyOf, retentionOf } from '../task/policy-of.js';
import { isInternal, type Task } from '../task/task.js';

/** A task, with its policy, terms and limits worked out once. */
export interface ServedTask {
  name: string;
  options: AnyTaskOptions;
  policy: Policy;
  terms: Terms;
  limits: ClaimableTask;
  stream?: string;
  publishesOutcomes: boolean;
}

/** The tasks that this process knows. */
export class Catalog {
  readonly tasks: ServedTask[];
  /** The tasks that a caller can submit: all but the internal ones. */
  readonly offered: ServedTask[];
  readonly terms: ReadonlyMap<string, Terms>;
  readonly #byName: Map<string, ServedTask>;

  constructor(tasks: Task[], publishesOutcomes = false) {
    this.tasks = tasks.map((task) => serve(task, publishesOutcomes));
    this.offered = this.tasks.filter(({ name }) => !isInternal(name));
    this.terms = new Map(this.tasks.map((task) => [task.name, task.terms]));
    this.#byName = new Map(this.tasks.map((task) => [task.name, task]));
    refuseMixedModes(this.tasks);
  }

  find(name: string, { internal = false }: { internal?: boolean } = {}): ServedTask {
    const task = this.#byName.get(name);
    if (task && (internal || !isInternal(name))) return task;
    const names = (internal ? this.tasks : this.offered).map((each) => each.name);
    throw new RaincheckError('unknown_task', `Task ${quote(name)} does not exist. ${suggest(name, names)}`);
  }

  rateLimitOf(name: string): ClaimableTask['rateLimit'] {
    return this.#byName.get(name)?.limits.rateLimit;
  }

  /** The tasks of a worker that was started with `--only`. */
  only(names: string[]): ServedTask[] {
    return [...new Set(names)].map((name) => {
      const task = this.#byName.get(name);
      if (task) return task;
      throw new SetupError(`Task ${quote(name)} does not exist. ${suggest(name, [...this.#byName.keys()])}`);
    });
  }

  requireStream(name: string): void {
    const streams = [...new Set(this.tasks.flatMap((task) => task.stream ?? []))];
    if (streams.includes(name)) return;
    const fix = streams.length > 0 ? suggest(name, streams) : 'Give a task the option "order" to make one.';
    throw new RaincheckError('not_found', `Stream ${quote(name)} does not exist. ${fix}`);
  }
}

function serve({ name, options }: Task, publishesOutcomes: boolean): ServedTask {
  const policy = policyOf(options);
  const { maxRunning, rateLimit, order } = options;
  return {
    name,
    options,
    policy,
    terms: { policy: packPolicy(policy), ...retentionOf(options) },
    limits: {
      name,
      maxRunning,
      rateLimit: rateLimit && { max: rateLimit.max, perMs: parseDuration(rateLimit.per) as number },
    },
    stream: order && (order.stream ?? name),
    publishesOutcomes,
  };
}

/** A stream's tasks need one mode: a parallel task would break a serial task's guarantee for the same key. */
function refuseMixedModes(tasks: ServedTask[]): void {
  for (const task of tasks) {
    const first = tasks.find((other) => other.stream === task.stream);
    if (!first || first.options.order?.mode === task.options.order?.mode) continue;
    throw new SetupError(
      `Tasks "${first.name}" and "${task.name}" share the stream "${task.stream}", but not its order.mode. Give both the same one.`,
    );
  }
}
