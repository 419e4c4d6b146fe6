/** Tasks' limits for each tenant, as submits and workers need them. */
import { unlessAborted } from '../files/until-aborted.js';
import { possibleGates, sizeUnder, type TenantLimits } from '../lifecycle/gates.js';
import { RaincheckError } from '../protocol/errors.js';
import type { StoreEvents } from '../store/events.js';
import { type Claimed, type Gate, PATIENCE_MS, type Resize, type Store, type Submission } from '../store/store.js';
import { isBuiltIn } from '../task/task.js';
import { hasPlans, limitsOf } from '../task/tenant-limits.js';
import type { Log } from '../telemetry/log.js';
import type { Catalog, ServedTask } from './catalog.js';

const FOLLOW_EVERY_MS = 250;

/** A plan that cannot be read must not count as no limit, so the submit is refused. */
export async function limitsFor({ log }: { log: Log }, task: ServedTask, tenant: string): Promise<TenantLimits> {
  if (task.tenantLimits) return task.tenantLimits;
  const late = new AbortController();
  const timer = setTimeout(() => late.abort(new Error(`They took more than ${PATIENCE_MS / 1000} s.`)), PATIENCE_MS);
  try {
    return await unlessAborted(limitsOf(task.options, tenant), late.signal);
  } catch (err) {
    log.error({ err, task: task.name, tenant }, "A task's limits could not be worked out for a tenant.");
    const cause = "This tenant's limits could not be worked out, and the server's log says why.";
    throw new RaincheckError('unavailable', `${cause} Nothing was stored. Submit again later.`);
  } finally {
    clearTimeout(timer);
  }
}

/** Applies a changed plan, or a deploy, to the operations that are queued already, as their neighbours come and start. */
export class LimitFollower {
  /** The gates to look at soon: by task and tenant, then by name. */
  readonly #lanes = new Map<string, Map<string, Gate>>();

  constructor(private readonly parts: { catalog: Catalog; store: Store; events: StoreEvents; log: Log }) {}

  claimed({ task, tenant, gates }: Claimed): void {
    if (gates && !isBuiltIn(task)) this.#followSoon(task, tenant, gates);
  }

  /** A submission resizes the gates that it names. This is for those that it lacks, whose limit may have been lifted. */
  submitted({ name, options }: ServedTask, { tenant, gates = [] }: Submission, key: string | undefined): void {
    if (!hasPlans(options)) return;
    const lacking = possibleGates(key).filter((gate) => !gates.some((own) => own.name === gate.name));
    this.#followSoon(name, tenant, lacking);
  }

  /** Each lane has its own timer, so a tenant whose plan is slow to read delays no other. */
  #followSoon(task: string, tenant: string, gates: Gate[]): void {
    const name = `${task} ${tenant}`;
    const lane = this.#lanes.get(name) ?? new Map<string, Gate>();
    for (const gate of gates) lane.set(gate.name, gate);
    if (this.#lanes.has(name)) return;
    this.#lanes.set(name, lane);
    const follow = (): void => {
      this.#lanes.delete(name);
      // A failure leaves the old limits in force until the next submit or start.
      this.#follow(task, tenant, [...lane.values()]).catch(() => undefined);
    };
    setTimeout(follow, FOLLOW_EVERY_MS).unref();
  }

  async #follow(task: string, tenant: string, gates: Gate[]): Promise<void> {
    const { catalog, store, events } = this.parts;
    const limits = await limitsFor(this.parts, catalog.find(task), tenant);
    const resizes = gates.flatMap((gate): Resize[] => {
      const size = sizeUnder(limits, gate);
      return size.width === gate.width && size.perMs === gate.perMs ? [] : [{ task, tenant, name: gate.name, ...size }];
    });
    if (resizes.length === 0 || !(await store.resizeGates(resizes))) return;
    events.emit('work');
    events.emit('due', 0);
  }
}
