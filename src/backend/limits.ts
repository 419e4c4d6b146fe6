/** Tasks' limits for each tenant, as submits and workers need them. */
import { sizeUnder, type TenantLimits } from '../lifecycle/gates.js';
import { RaincheckError } from '../protocol/errors.js';
import type { Claimed, Resize } from '../store/store.js';
import { limitsOf } from '../task/tenant-limits.js';
import type { Backend } from './backend.js';
import type { ServedTask } from './catalog.js';

const FOLLOW_EVERY_MS = 250;

/** A plan that cannot be read must not count as no limit, so the submit is refused. */
export function limitsFor({ log }: Pick<Backend, 'log'>, task: ServedTask, tenant: string): Promise<TenantLimits> {
  return limitsOf(task.options, tenant).catch((err: unknown) => {
    log.error({ err, task: task.name, tenant }, "A task's limits could not be worked out for a tenant.");
    const cause = "This tenant's limits could not be worked out, and the server's log says why.";
    throw new RaincheckError('unavailable', `${cause} Nothing was stored. Submit again later.`);
  });
}

/** Applies a changed plan, or a deploy, to the operations that are queued already, as their neighbours start. */
export class LimitFollower {
  /** The gates of recently claimed operations: by task and tenant, then by name. */
  #seen = new Map<
    string,
    { task: string; tenant: string; gates: Map<string, NonNullable<Claimed['gates']>[number]> }
  >();
  #isFollowing = false;

  constructor(private readonly backend: Backend) {}

  claimed({ task, tenant, gates }: Claimed): void {
    if (!gates) return;
    const lane = this.#seen.get(`${task} ${tenant}`) ?? { task, tenant, gates: new Map() };
    this.#seen.set(`${task} ${tenant}`, lane);
    for (const gate of gates) lane.gates.set(gate.name, gate);
    this.#followSoon();
  }

  #followSoon(): void {
    if (this.#isFollowing || this.#seen.size === 0) return;
    this.#isFollowing = true;
    const follow = async (): Promise<void> => {
      // A failure leaves the old limits in force until the next start.
      await this.#follow().catch(() => undefined);
      this.#isFollowing = false;
      this.#followSoon();
    };
    setTimeout(follow, FOLLOW_EVERY_MS).unref();
  }

  async #follow(): Promise<void> {
    const { catalog, store, events } = this.backend;
    const lanes = [...this.#seen.values()];
    this.#seen = new Map();
    const resizes: Resize[] = [];
    for (const { task, tenant, gates } of lanes) {
      const limits = await limitsFor(this.backend, catalog.find(task), tenant).catch(() => undefined);
      for (const gate of limits ? gates.values() : []) {
        const size = sizeUnder(limits as TenantLimits, gate);
        if (size.width !== gate.width || size.perMs !== gate.perMs)
          resizes.push({ task, tenant, name: gate.name, ...size });
      }
    }
    if (resizes.length === 0 || !(await store.resizeGates(resizes))) return;
    events.emit('work');
    events.emit('due', 0);
  }
}
