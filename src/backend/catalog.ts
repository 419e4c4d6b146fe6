import type { TenantLimits } from '../lifecycle/gates.js';
import { type Policy, packPolicy, unpackPolicy } from '../lifecycle/policy.js';
import { parseDuration } from '../protocol/duration.js';
import { RaincheckError, SetupError } from '../protocol/errors.js';
import { quote, suggest } from '../protocol/suggest.js';
import { SCHEDULE_TASK } from '../protocol/wire.js';
import type { ClaimableTask, OperationRecord, Terms } from '../store/store.js';
import type { AnyTaskOptions } from '../task/options.js';
import { policyOf, retentionOf } from '../task/policy-of.js';
import { isBuiltIn, type Task } from '../task/task.js';
import { fixedLimitsOf } from '../task/tenant-limits.js';

/** A task, with its policy, terms and limits worked out once. */
export interface ServedTask {
  name: string;
  options: AnyTaskOptions;
  policy: Policy;
  terms: Terms;
  limits: ClaimableTask;
  /** Set if they are the same for every tenant, and need no gate. */
  tenantLimits?: TenantLimits;
  stream?: string;
  publishesOutcomes: boolean;
  /** An attempt must start as soon as it is claimed: it is at-most-once, or its claim counts for a rate limit or `startWithin`. */
  startsPromptly: boolean;
}

interface Viewer {
  admin: boolean;
}

/** The tasks that this process knows. */
export class Catalog {
  readonly tasks: ServedTask[];
  /** The tasks that an admin can submit: all but the built-in ones. */
  readonly offered: ServedTask[];
  readonly terms: ReadonlyMap<string, Terms>;
  readonly #byName: Map<string, ServedTask>;

  constructor(tasks: Task[], publishesOutcomes = false) {
    this.tasks = tasks.map((task) => serve(task, publishesOutcomes));
    this.offered = this.tasks.filter(({ name }) => !isBuiltIn(name));
    this.terms = new Map(this.tasks.map((task) => [task.name, task.terms]));
    this.#byName = new Map(this.tasks.map((task) => [task.name, task]));
    refuseMixedModes(this.tasks);
  }

  offeredTo(caller: Viewer): ServedTask[] {
    return this.offered.filter(({ name }) => !this.hides(caller, name));
  }

  hidesOperation(caller: Viewer, { task, policy }: Pick<OperationRecord, 'task' | 'policy'>): boolean {
    return this.hides(caller, task) || (!caller.admin && unpackPolicy(policy).internal === true);
  }

  /** True if, to this caller, neither the task nor its operations exist. */
  hides({ admin }: Viewer, task: string): boolean {
    return !admin && (task === SCHEDULE_TASK || this.#byName.get(task)?.options.internal === true);
  }

  /** For code that acts for no caller. */
  find(name: string): ServedTask {
    return this.findFor({ admin: true }, name);
  }

  findFor(caller: Viewer, name: string, builtIn = false): ServedTask {
    const task = this.#byName.get(name);
    if (task && (builtIn || !isBuiltIn(name)) && !this.hides(caller, name)) return task;
    const names = this.offeredTo(caller).map((each) => each.name);
    throw new RaincheckError('unknown_task', `Task ${quote(name)} does not exist. ${suggest(name, names)}`);
  }

  get(name: string): ServedTask | undefined {
    return this.#byName.get(name);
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

  requireStream(caller: Viewer, name: string): void {
    const streams = [...new Set(this.offeredTo(caller).flatMap((task) => task.stream ?? []))];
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
    tenantLimits: fixedLimitsOf(options),
    stream: order && (order.stream ?? name),
    startsPromptly:
      policy.guarantee === 'at-most-once' ||
      options.startWithin !== undefined ||
      [options, options.perTenant, options.perKey].some(mayHaveRate),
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

/** Limits that are a function of the tenant may have one. */
function mayHaveRate(limits: object | undefined): boolean {
  return typeof limits === 'function' || Reflect.get(limits ?? {}, 'rateLimit') !== undefined;
}

export function promptTasks(tasks: ServedTask[]): string[] {
  return tasks.filter(({ startsPromptly }) => startsPromptly).map(({ name }) => name);
}
