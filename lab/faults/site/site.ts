/** One scenario's deployment: a store, perhaps a broker, a disk for files, two gateways and two workers. */
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { type Defer, newFolder } from '../../../test/services/program.js';
import { TcpProxy } from '../../../test/services/proxy.js';
import type { Recorder } from '../history.js';
import type { Scenario } from '../scenarios.js';
import { FEW_SLOTS, LEASE_MS, RETRIES } from '../settings.js';
import type { BrokerSite } from './brokers/broker.js';
import { processClock } from './clock.js';
import { type FilesSite, onDisk } from './files.js';
import { Instance } from './instance.js';
import type { StoreSite } from './stores/store.js';

const instrumented = (name: string): string => fileURLToPath(new URL(`../instrumented/${name}`, import.meta.url));

export interface SiteSetup {
  scenario: Scenario;
  operations: number;
  /** Gives the workers few slots, so that short work builds a backlog. */
  short?: boolean;
  /** The path of the command-line script to test. Default: this checkout's build. */
  cli?: string;
  /** A folder for the history and the logs. It is emptied first. */
  history: string;
}

export interface Site {
  store: StoreSite;
  broker?: BrokerSite;
  files: FilesSite;
  gateways: Instance[];
  workers: Instance[];
}

export async function openSite(setup: SiteSetup, record: Recorder, defer: Defer): Promise<Site> {
  const { scenario, operations, short, cli, history } = setup;
  const folder = newFolder(defer);
  const store = await scenario.store(defer, operations);
  const broker = await scenario.broker?.(defer);
  const files = await (scenario.files ?? onDisk)(defer, operations);

  async function start(name: string, command: 'serve' | 'work', flags: string[]): Promise<Instance> {
    const { url, link } = await store.connect();
    const clock = store.clock?.path ? undefined : processClock(join(folder, `${name}.clock`));
    const callerLink = command === 'serve' ? await TcpProxy.open(defer) : undefined;
    const env = {
      NODE_OPTIONS: `--require ${JSON.stringify(instrumented('preload.cjs'))}`,
      FAULTS_CLOCK: clock?.path ?? store.clock?.path,
      FAULTS_HISTORY: history,
      FAULTS_RETRIES: String(RETRIES),
      RAINCHECK_STORE: url,
      RAINCHECK_BROKER: (callerLink && broker?.gatewayUrl) ?? broker?.url,
      ...files.env,
      RAINCHECK_LEASE: `${LEASE_MS}ms`,
      RAINCHECK_GRACE: '200ms',
      // Callers fill every gap in their sequence numbers, so no gap may time out.
      RAINCHECK_GAP_TIMEOUT: '5d',
    };
    const args = [command, instrumented('tasks.mjs'), ...flags];
    const [options, log] = [{ cli, env }, join(history, `${name}.log`)];
    const instance = new Instance({ name, args, options, log, record, clock, storeLink: link, callerLink });
    defer(() => instance.stop());
    await instance.ready;
    return instance;
  }

  const two = (role: string, command: 'serve' | 'work', flags: string[]): Promise<Instance[]> =>
    Promise.all([1, 2].map((number) => start(`${role}-${number}`, command, flags)));
  const gateways = await two('gateway', 'serve', ['--port', '0', '--workers', '0', '--poll-limit', '0']);
  const workers = await two('worker', 'work', ['--concurrency', String(short ? FEW_SLOTS : 32)]);
  return { store, broker, files, gateways, workers };
}
