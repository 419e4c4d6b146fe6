/** Works out a task's limits for one tenant. Any of them may be a function of the tenant's name. */
import type { TenantLimits } from '../lifecycle/gates.js';
import { parseDuration } from '../protocol/duration.js';
import { type LimitKind, problemInLimit } from './check-options.js';
import type { AnyTaskOptions, ByTenant, Limits } from './options.js';

/** Rejects with whatever a function throws, or with what is wrong with its answer. */
export async function limitsOf(task: AnyTaskOptions, tenant: string): Promise<TenantLimits> {
  async function read<Value>(
    limit: ByTenant<Value> | undefined,
    kind: LimitKind,
    path: string,
  ): Promise<Value | undefined> {
    if (typeof limit !== 'function') return limit;
    const value: unknown = await (limit as (tenant: string) => unknown)(tenant);
    if (value === undefined || value === null || value === Number.POSITIVE_INFINITY) return undefined;
    const problem = problemInLimit(kind, value, path);
    if (problem) throw new TypeError(problem);
    return value as Value;
  }

  async function readBoth(limits: Limits | undefined, path: string): Promise<TenantLimits['perKey']> {
    const rateLimit = await read(limits?.rateLimit, 'rate', `${path}.rateLimit`);
    const max = await read(rateLimit?.max, 'count', `${path}.rateLimit.max`);
    return {
      maxActive: await read(limits?.maxActive, 'count', `${path}.maxActive`),
      rate:
        max === undefined
          ? undefined
          : { max, perMs: parseDuration(rateLimit?.per) as number, firstOnly: rateLimit?.counts === 'operations' },
    };
  }

  return {
    maxQueued: await read(task.maxQueued, 'count', 'maxQueued'),
    perTenant: await readBoth(await read(task.perTenant, 'limits', 'perTenant'), 'perTenant'),
    perKey: await readBoth(task.perKey, 'perKey'),
  };
}

/** Undefined if the limits need `limitsOf`. Most tasks' do not, and their submits then await nothing. */
export function fixedLimitsOf({ perTenant, perKey, maxQueued }: AnyTaskOptions): TenantLimits | undefined {
  return perTenant || perKey || typeof maxQueued === 'function' ? undefined : { maxQueued, perTenant: {}, perKey: {} };
}

/** True if any of `perTenant` and `perKey` is a function, and so may change while the process runs. */
export function hasPlans({ perTenant, perKey }: AnyTaskOptions): boolean {
  const isPlan = (limit: unknown): boolean =>
    typeof limit === 'function' || (typeof limit === 'object' && limit !== null && Object.values(limit).some(isPlan));
  return [perTenant, perKey?.maxActive, perKey?.rateLimit].some(isPlan);
}
