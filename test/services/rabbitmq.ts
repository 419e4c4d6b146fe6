/** Throwaway RabbitMQ servers. */
import { randomUUID } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { type Defer, findProgram, freePorts, newFolder, SERVERS, serverControls, startProgram } from './program.js';

const CONDA = join(SERVERS, 'rabbitmq-4');
/** Erlang flags that use less CPU in tests and clusters: one scheduler, with no busy waiting. Benchmarks run without them. */
const THRIFTY = '+S 1:1 +sbwt none +sbwtdcpu none +sbwtdio none';

export const findRabbitmq = () =>
  findProgram('RabbitMQ', 'rabbitmq-server', ['/usr/lib/rabbitmq/bin'], 'apt-get install rabbitmq-server');
export const findRabbitmq4 = () =>
  findProgram(
    'RabbitMQ 4',
    'rabbitmq-server',
    [join(CONDA, 'lib/rabbitmq/sbin')],
    `micromamba create -y -p ${CONDA} -c conda-forge rabbitmq-server=4`,
  );

export interface RabbitmqSetup {
  program?: string;
  /** Lines of rabbitmq.conf. */
  config?: string[];
  /** Paths of PEM files. If they are given, the server also listens on `tlsPort`, and requires a client certificate. */
  certificate?: { ca: string; cert: string; key: string };
  /** What the nodes of a cluster share. */
  cluster?: { epmdPort: number; cookie: string };
}

export async function startRabbitmq(defer: Defer, setup: RabbitmqSetup = {}) {
  const { program = findRabbitmq() as string, config = [], certificate, cluster } = setup;
  const folder = newFolder(defer);
  const [port, tlsPort, clusterPort] = await freePorts(3);
  const { epmdPort, cookie } = cluster ?? (await startEpmd(defer, program));
  const thrifty = process.env.VITEST || cluster ? THRIFTY : '';
  // Erlang yields its CPU often as it starts, which takes minutes if it shares a session with a busy load generator.
  const detached = cluster !== undefined && !process.env.VITEST;
  const name = `test${port}@localhost`;
  const file = (name: string, lines: string[]) => {
    writeFileSync(join(folder, name), `${lines.join('\n')}\n`);
    return join(folder, name);
  };
  const tls = certificate && [
    `listeners.ssl.1 = 127.0.0.1:${tlsPort}`,
    `ssl_options.cacertfile = ${certificate.ca}`,
    `ssl_options.certfile = ${certificate.cert}`,
    `ssl_options.keyfile = ${certificate.key}`,
    'ssl_options.verify = verify_peer',
    'ssl_options.fail_if_no_peer_cert = true',
  ];
  const env = {
    PATH: pathFor(program),
    HOME: folder,
    LANG: 'C.UTF-8',
    ERL_EPMD_ADDRESS: '127.0.0.1',
    ERL_EPMD_PORT: String(epmdPort),
    // The server briefly starts other Erlangs. One that outlived it would write a cookie file while its folder is removed.
    ERL_FLAGS: `-setcookie ${cookie}`,
    RABBITMQ_DIST_PORT: String(clusterPort),
    RABBITMQ_NODENAME: name,
    RABBITMQ_CONF_ENV_FILE: file('env.conf', []),
    RABBITMQ_CONFIG_FILE: file('rabbitmq.conf', [`listeners.tcp.1 = 127.0.0.1:${port}`, ...(tls ?? []), ...config]),
    RABBITMQ_ENABLED_PLUGINS_FILE: file('plugins', ['[].']),
    RABBITMQ_MNESIA_BASE: join(folder, 'data'),
    RABBITMQ_LOG_BASE: join(folder, 'log'),
    RABBITMQ_LOGS: '-',
    // With this, the start script calls `exec`, so signals reach the server itself.
    RABBITMQ_ALLOW_INPUT: 'true',
    RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS: `-noinput -start_epmd false -kernel inet_dist_use_interface {127,0,0,1} ${thrifty}`,
  };
  const server = serverControls(
    env.RABBITMQ_MNESIA_BASE,
    () => startProgram(program, [], defer, { env, cwd: folder, detached }),
    ({ printed }) => printed(/Server startup complete/),
  );
  await server.restart();
  return {
    ...server,
    url: `amqp://127.0.0.1:${port}`,
    name,
    port,
    tlsPort,
    /** Evaluates Erlang code in the server, and returns its value. rabbitmqctl would take seconds to start. */
    async evaluate(code: string) {
      const args = ['-address', `127.0.0.1:${clusterPort}`, '-c', cookie, '-r', '-e'];
      const call = startProgram('erl_call', args, defer, { env });
      call.stdin.end(`${code}.\n`);
      const { stdout, stderr } = await call.closed;
      const [, value] = /^\{ok, (.*)\}\s*$/s.exec(stdout) ?? [];
      if (value === undefined) throw new Error(`RabbitMQ could not run ${code}: ${stdout}${stderr}`);
      return value;
    },
  };
}

/** Starts three nodes, of which the second and third join the first. */
export async function startRabbitmqCluster(defer: Defer, program = findRabbitmq() as string) {
  const cluster = await startEpmd(defer, program);
  const first = await startRabbitmq(defer, { program, cluster });
  const config = [
    'cluster_formation.peer_discovery_backend = classic_config',
    `cluster_formation.classic_config.nodes.1 = ${first.name}`,
  ];
  const join = () => startRabbitmq(defer, { program, cluster, config });
  return [first, await join(), await join()];
}

function pathFor(program: string) {
  return [...(program.startsWith(CONDA) ? [join(CONDA, 'bin')] : []), process.env.PATH].join(delimiter);
}

/** Otherwise Erlang would start epmd as a daemon that outlives the tests. */
async function startEpmd(defer: Defer, program: string) {
  const [epmdPort] = await freePorts(1);
  const env = { PATH: pathFor(program), ERL_EPMD_ADDRESS: '127.0.0.1' };
  await startProgram('epmd', ['-d', '-port', String(epmdPort)], defer, { env }).printed(/epmd running/);
  return { epmdPort, cookie: `c${randomUUID().replaceAll('-', '')}` };
}

export type RabbitmqServer = Awaited<ReturnType<typeof startRabbitmq>>;
