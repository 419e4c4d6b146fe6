/** Every fault that can be injected into a site. */
import { setTimeout as sleep } from 'node:timers/promises';
import type { TcpProxy } from '../../../test/services/proxy.js';
import { atOnce, briefly, type FaultKind, type Inject, pastLease } from '../fault.js';
import { now } from '../history.js';
import type { Random } from '../random.js';
import { HOG, LEASE_MS } from '../settings.js';
import type { Clock } from '../site/clock.js';
import type { Instance } from '../site/instance.js';
import type { Site } from '../site/site.js';
import type { Workload } from '../workload/workload.js';

const HOUR_MS = 3_600_000;

export interface Fault {
  name: string;
  /** Faults can run at the same time, but only on different targets. */
  target: string;
  weight: number;
  inject: Inject;
}

const on = (target: string, kinds: (FaultKind | undefined)[], share = 1): Fault[] =>
  kinds
    .filter((kind) => kind !== undefined)
    .map(([name, weight, inject]) => ({ name, target, weight: share * weight, inject }));

export function faultsOf(site: Site, workload: Workload): Fault[] {
  const { gateways, workers, remotes, store, broker, files, changeSteps } = site;
  return [
    ...gateways.flatMap((gateway) => on(gateway.setup.name, gatewayFaults(gateway))),
    ...workers.flatMap((worker) => on(worker.setup.name, [...workerFaults(worker), deployFault(worker, changeSteps)])),
    ...remotes.flatMap(({ worker, link }) => [
      ...on(worker.setup.name, remoteFaults(worker)),
      ...on(`${worker.setup.name} link`, linkFaults('remote worker', link, [/^POST /]), 0.3),
    ]),
    ...on('handlers', handlerFaults(workload)),
    ...[...gateways, ...workers].flatMap(({ setup: { name, callerLink, storeLink, clock } }) => [
      ...on(`${name} caller link`, callerLink ? linkFaults('caller', callerLink, [/^POST /]) : []),
      ...on(`${name} link`, storeLink ? linkFaults('store', storeLink, store.commits) : []),
      ...on(`${name} clock`, [clock && ['clock of a process jumps', 2, (random) => jumpEitherWay(clock, random)]]),
    ]),
    ...on('store', store.faults),
    ...on('store clock', store.clock ? storeClockFaults(store.clock, workload) : []),
    ...on('broker', broker?.faults ?? []),
    ...on('broker link', broker?.link ? linkFaults('broker', broker.link) : []),
    ...on('files', files.faults),
  ];
}

async function pause(instance: Instance, whom: 'itself' | 'everyone' | 'handlers', ms: number): Promise<boolean> {
  await instance.ready;
  const found = instance.signal('SIGSTOP', whom);
  await sleep(ms);
  instance.signal('SIGCONT', 'everyone');
  return found;
}

function gatewayFaults(gateway: Instance): FaultKind[] {
  return [
    ['gateway killed', 3, atOnce(() => gateway.kill('SIGKILL'))],
    ['gateway paused', 1, (random) => pause(gateway, 'itself', pastLease(random))],
  ];
}

function workerFaults(worker: Instance): FaultKind[] {
  const whom = (random: Random) => random.pick(['itself', 'everyone'] as const);
  return [
    ['worker killed', 2, atOnce((random) => worker.kill('SIGKILL', whom(random)))],
    ['worker shut down', 0.5, atOnce(() => worker.kill('SIGTERM'))],
    ['worker paused', 2, (random) => pause(worker, whom(random), pastLease(random))],
    ['handlers killed', 1, async () => worker.signal('SIGKILL', 'handlers')],
    ['handlers paused', 0.5, (random) => pause(worker, 'handlers', pastLease(random))],
  ];
}

/** The other worker keeps the old steps until it next restarts, as in a rolling deploy. */
function deployFault(worker: Instance, changeSteps: Site['changeSteps']): FaultKind | undefined {
  const deploy = (): Promise<void> => {
    changeSteps?.();
    return worker.kill('SIGTERM');
  };
  return changeSteps && ['deploy changes steps', 1.5, atOnce(deploy)];
}

function remoteFaults(worker: Instance): FaultKind[] {
  return [
    ['remote worker killed', 1.5, atOnce(() => worker.kill('SIGKILL', 'everyone'))],
    ['remote worker paused', 1, (random) => pause(worker, 'everyone', pastLease(random))],
  ];
}

/** Each of these faults submits an operation whose handler blocks or crashes the process that runs it. */
function handlerFaults(workload: Workload): FaultKind[] {
  const run = async (task: string, input: object): Promise<void> => {
    await workload.submit(HOG, task, input);
    await sleep(LEASE_MS);
  };
  return [
    ['event loop blocked', 1.5, atOnce((random) => run('plain', { blockMs: pastLease(random) }))],
    ['handler crashes', 1, atOnce((random) => run(random.pick(['plain', 'once']), { crashes: true }))],
  ];
}

function linkFaults(end: string, link: TcpProxy, commits?: RegExp[]): (FaultKind | undefined)[] {
  return [
    [`${end} connections cut`, 2, (random) => link.cut(random.chance(0.2) ? pastLease(random) : briefly(random))],
    [
      `${end} connections delayed`,
      1.5,
      (random) => link.delay(random.pick([20, 100, 500, 2 * LEASE_MS]), briefly(random)),
    ],
    [`${end} connections half open`, 0.5, (random) => link.halfOpen(pastLease(random))],
    commits && [
      `${end} commit's reply lost`,
      4,
      (random) => link.dropReplies(random.pick(commits), random.between(100, 400)),
    ],
  ];
}

async function jumpEitherWay(clock: Clock, random: Random): Promise<void> {
  clock.jump(random.between(-24 * HOUR_MS, 24 * HOUR_MS));
}

/** Setting the store's clock back extends every lease and delay by the same amount, so backward jumps are small. */
function storeClockFaults(clock: Clock, { calls }: Workload): FaultKind[] {
  const jump = async (ms: number): Promise<void> => {
    const from = now();
    clock.jump(ms);
    calls.record(ms > 0 ? { type: 'leap', from } : { type: 'setback' });
  };
  return [
    ["store's clock jumps forward", 2, (random) => jump(random.between(LEASE_MS, 10 * LEASE_MS))],
    ["store's clock jumps back", 1.5, (random) => jump(-random.between(100, 2 * LEASE_MS))],
  ];
}
