/** Operations that tell when a site has recovered. They have a task of their own, so no backlog is ahead of them. */
import type { Defer } from '../../../test/services/program.js';
import type { Site } from '../site/site.js';
import { Calls } from '../workload/calls.js';
import { Gateways } from '../workload/gateways.js';
import type { Workload } from '../workload/workload.js';

/** Long enough to be under way when a fault strikes. A rerun takes no time. */
const UNDER_WAY_MS = 150;
const MOST_TURNS = 40;

export class Probes {
  readonly #throughEach: Calls[];

  constructor(
    private readonly site: Site,
    private readonly workload: Workload,
    signal: AbortSignal,
    defer: Defer,
  ) {
    this.#throughEach = site.gateways.map((gateway) => {
      const only = new Gateways([gateway], signal, workload.calls.record);
      defer(() => only.close());
      return new Calls(only, workload.calls.record, workload.calls.progress);
    });
  }

  /** Starts work for the fault to interrupt, and returns a function that waits for its end. */
  async begin(): Promise<() => Promise<unknown>> {
    const local = { ms: UNDER_WAY_MS, rerunMs: 0 };
    const ids = await Promise.all([...this.#submit(local, UNDER_WAY_MS), ...this.#submit(local)]);
    return () => this.#ended(ids);
  }

  /** Resolves when each gateway has accepted a new operation, each kind of worker has ended one, and the broker has carried one both ways. */
  async run(): Promise<void> {
    const { workload } = this;
    await Promise.all([
      Promise.all(this.#submit({}, 0)).then((ids) => this.#ended(ids)),
      workload.messages?.roundTrip(() => workload.extra('probe', {})),
    ]);
  }

  #submit(local: object, remoteMs?: number): Promise<string | undefined>[] {
    const { workload, site } = this;
    const plan = [{ kind: 'emit', name: 'probe', emits: 0, ms: remoteMs }];
    const remoteTasks = remoteMs !== undefined && site.remotes.length > 0 ? ['far-probe', 'python-probe'] : [];
    return [
      ...this.#throughEach.map((calls) => calls.submit(workload.extra('probe', local))),
      ...remoteTasks.map((task) => workload.calls.submit(workload.extra(task, { plan }))),
    ];
  }

  #ended(ids: (string | undefined)[]): Promise<unknown> {
    return Promise.all(ids.map((id) => id && this.workload.calls.outcome(id, MOST_TURNS)));
  }
}
