/** One scenario's deployment: a store, perhaps a broker, a disk for files, two gateways and two workers. */
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { type Defer, newFolder } from '../../../test/services/program.js';
import type { Recorder } from '../history.js';
import type { Scenario } from '../scenarios.js';
import { LEASE_MS, RETRIES } from '../terms.js';
import type { BrokerSite } from './brokers.js';
import { processClock } from './clock.js';
import { type Disk, smallDisk } from './disk.js';
import { Node } from './node.js';
import { TcpProxy } from './proxy.js';
import type { StoreSite } from './stores.js';

const inside = (name: string): string => fileURLToPath(new URL(`../inside/${name}`, import.meta.url));

export interface SiteSetup {
  scenario: Scenario;
  operations: number;
  cli: string;
  /** The folder for the history and the logs. */
  history: string;
  record: Recorder;
}

export interface Site {
  store: StoreSite;
  broker?: BrokerSite;
  files: Disk;
  gateways: Node[];
  workers: Node[];
}

export async function openSite({ scenario, operations, cli, history, record }: SiteSetup, defer: Defer): Promise<Site> {
  const folder = newFolder(defer);
  const store = await scenario.store(defer, operations);
  const broker = await scenario.broker?.(defer);
  const files = smallDisk(join(folder, 'files'), Math.ceil(8 + operations / 4000), defer);

  async function start(name: string, command: 'serve' | 'work', flags: string[]): Promise<Node> {
    const { url, link } = await store.connect();
    const clock = store.clock?.path ? undefined : processClock(join(folder, `${name}.clock`));
    const door = command === 'serve' ? await TcpProxy.open(defer) : undefined;
    const env = {
      PATH: process.env.PATH,
      NODE_OPTIONS: `--require ${JSON.stringify(inside('preload.cjs'))}`,
      FAULTS_CLOCK: clock?.path ?? store.clock?.path,
      FAULTS_HISTORY: history,
      FAULTS_RETRIES: String(RETRIES),
      RAINCHECK_STORE: url,
      RAINCHECK_BROKER: (door && broker?.gatewayUrl) ?? broker?.url,
      RAINCHECK_FILES: files.path,
      RAINCHECK_LEASE: `${LEASE_MS}ms`,
      RAINCHECK_GRACE: '200ms',
      // Every gap is filled in the end, unless the store loses the number that filled it.
      RAINCHECK_GAP_TIMEOUT: scenario.mayLose ? '10s' : '5d',
    };
    const args = [cli, command, inside('tasks.mjs'), ...flags];
    const node = new Node({ name, args, env, log: join(history, `${name}.log`), record, clock, storeLink: link, door });
    defer(() => node.stop());
    await node.ready;
    return node;
  }

  const two = (role: string, command: 'serve' | 'work', flags: string[]): Promise<Node[]> =>
    Promise.all([1, 2].map((number) => start(`${role}-${number}`, command, flags)));
  const gateways = await two('gateway', 'serve', ['--port', '0', '--workers', '0', '--poll-limit', '0']);
  const workers = await two('worker', 'work', ['--concurrency', '32']);
  return { store, broker, files, gateways, workers };
}
