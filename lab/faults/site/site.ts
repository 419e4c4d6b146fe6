/** One scenario's deployment: a store, perhaps a broker, a place for files, two gateways, and two to four workers. */
import { renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { startPython } from '../../../test/rig/python.js';
import type { startRaincheck } from '../../../test/rig/raincheck.js';
import { type Defer, newFolder } from '../../../test/services/program.js';
import { TcpProxy } from '../../../test/services/proxy.js';
import type { Recorder } from '../history.js';
import { ADMIN, FEW_SLOTS, HOG, keyOf, LEASE_MS, LIMITS, RETRIES, TENANTS, TICK_CRON } from '../settings.js';
import type { BrokerSite, OpenBroker } from './brokers/broker.js';
import { processClock } from './clock.js';
import { type FilesSite, type OpenFiles, onDisk } from './files.js';
import { Instance, type InstanceSetup } from './instance.js';
import type { OpenStore, StoreSite } from './stores/store.js';

/** How many versions of the plans deploys go round. */
const VERSIONS = 3;

const instrumented = (name: string): string => fileURLToPath(new URL(`../instrumented/${name}`, import.meta.url));

/** `one-shot` is what the last release can run. `short` builds a backlog of brief work, so that workers claim ahead. */
export type Mix = 'full' | 'one-shot' | 'short';

export interface Scenario {
  title: string;
  store: OpenStore;
  broker?: OpenBroker;
  /** Its default size is ten times the others'. */
  isLong?: boolean;
  /** It measures a loss, and so runs only if it is asked for. */
  losesWork?: boolean;
  /** Default: a folder. */
  files?: OpenFiles;
  /** The build and the tasks file that each process first starts with. It can run only the one-shot mix. */
  firstBuild?(defer: Defer): Promise<{ cli: string; tasks: string }>;
  /** Runs beside the faults. `progress` is the fraction of the planned operations that has been accepted. */
  upgrade?(site: Site, progress: () => number, signal: AbortSignal): Promise<void>;
}

export interface SiteSetup {
  scenario: Scenario;
  operations: number;
  mix: Mix;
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
  /** In the full mix, one in TypeScript and one in Python. Each `link` leads to a gateway. */
  remotes: { worker: Instance; link: TcpProxy }[];
  /** Whether the broker carries submits and outcomes. */
  hasMessages: boolean;
  /** In the full mix: changes the steps that new processes run. */
  changeSteps?(): void;
}

const GATEWAY_ENV = {
  RAINCHECK_KEYS: [...TENANTS, HOG].map((tenant) => `${tenant}:${keyOf(tenant)}`).join(),
  RAINCHECK_ADMIN_KEY: keyOf(ADMIN),
  RAINCHECK_WEBHOOK_SECRET: Buffer.from(keyOf('webhooks')).toString('base64'),
  RAINCHECK_CALLBACK_ALLOW: '127.0.0.1',
};

export async function openSite(setup: SiteSetup, record: Recorder, defer: Defer): Promise<Site> {
  const { scenario, mix, history } = setup;
  const folder = newFolder(defer);
  const store = await scenario.store(defer, history);
  const broker = await scenario.broker?.(defer);
  const files = await (scenario.files ?? onDisk)(defer);
  const isFull = mix === 'full';
  const hasMessages = isFull && /^(amqp|kafka|activemq):/.test(broker?.url ?? '');
  const [cli, tasks] = [setup.cli, instrumented(isFull ? 'all-tasks.mjs' : 'tasks.mjs')];
  const firstBuild = await scenario.firstBuild?.(defer);
  const versionFile = join(folder, 'version');
  let deploys = 0;
  function changeSteps(): void {
    writeFileSync(`${versionFile}.new`, String(deploys++ % VERSIONS));
    renameSync(`${versionFile}.new`, versionFile);
  }
  changeSteps();

  async function launch(name: string, args: string[], own: object, more: Partial<InstanceSetup>): Promise<Instance> {
    const clock = store.clock?.path ? undefined : processClock(join(folder, `${name}.clock`));
    const env = {
      NODE_OPTIONS: `--require ${JSON.stringify(instrumented('preload.cjs'))}`,
      FAULTS_CLOCK: clock?.path ?? store.clock?.path,
      FAULTS_HISTORY: history,
      FAULTS_RETRIES: String(RETRIES),
      FAULTS_LIMITS: JSON.stringify(LIMITS),
      FAULTS_CRON: TICK_CRON,
      FAULTS_VERSION: versionFile,
      RAINCHECK_LEASE: `${LEASE_MS}ms`,
      RAINCHECK_GRACE: '200ms',
      RAINCHECK_WORKER_KEY: keyOf('workers'),
      ...own,
    };
    const log = join(history, `${name}.log`);
    const instance = new Instance({ name, args, options: { cli, env }, log, record, clock, ...more });
    defer(() => instance.stop());
    await instance.ready;
    return instance;
  }

  async function start(name: string, command: 'serve' | 'work', flags: string[]): Promise<Instance> {
    const { url, link } = await store.connect();
    const callerLink = command === 'serve' ? await TcpProxy.open(defer) : undefined;
    const env = {
      RAINCHECK_STORE: url,
      RAINCHECK_BROKER: (callerLink && broker?.gatewayUrl) ?? broker?.url,
      ...files.env,
      ...(callerLink && GATEWAY_ENV),
      // Callers fill every gap in their sequence numbers, so no gap may time out.
      RAINCHECK_GAP_TIMEOUT: '5d',
    };
    const args = [command, tasks, ...flags, ...(hasMessages ? ['--publish-outcomes'] : [])];
    return launch(name, args, env, { storeLink: link, callerLink, firstBuild });
  }

  async function startRemote(name: string, gateway: Instance, args: string[], more = {}) {
    const link = await TcpProxy.open(defer, gateway.setup.callerLink?.port);
    return { link, worker: await launch(name, args, { RAINCHECK_WORKER_URL: `http://127.0.0.1:${link.port}` }, more) };
  }

  const two = (role: string, command: 'serve' | 'work', flags: string[]): Promise<Instance[]> =>
    Promise.all([1, 2].map((number) => start(`${role}-${number}`, command, flags)));
  const gateways = await two('gateway', 'serve', ['--port', '0', '--workers', '0', '--poll-limit', '0']);
  const [workers, ...remotes] = await Promise.all([
    two('worker', 'work', ['--concurrency', String(mix === 'short' ? FEW_SLOTS : 32)]),
    ...(isFull
      ? [
          startRemote('typescript', gateways[0], [
            'work',
            tasks,
            '--only',
            'far,far-once,far-probe',
            '--concurrency',
            '32',
          ]),
          startRemote('python', gateways[1], [instrumented('worker.py')], { clock: undefined, start: pythonWorker }),
        ]
      : []),
  ]);
  return {
    store,
    broker,
    files,
    gateways,
    workers,
    remotes,
    hasMessages,
    changeSteps: isFull ? changeSteps : undefined,
  };
}

const pythonWorker: typeof startRaincheck = (args, defer, options) => {
  const program = startPython(args, defer, options);
  return { ...program, ready: async () => (await program.printed(/working on/))[0] };
};
