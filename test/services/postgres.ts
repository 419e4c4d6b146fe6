/** Throwaway Postgres servers, and PgBouncer in front of one. */
import { execFile, execFileSync } from 'node:child_process';
import { appendFileSync, chownSync, existsSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import pg from 'pg';
import type { Certificate } from './certificate.js';
import { childrenOf } from './process-stats.js';
import {
  type Defer,
  findFromCondaForge,
  findProgram,
  freePorts,
  newFolder,
  PATH,
  type Program,
  type ProgramOptions,
  signalEach,
  startProgram,
} from './program.js';

const DEBIAN = '/usr/lib/postgresql';

export function findPostgres() {
  const versions = existsSync(DEBIAN) ? readdirSync(DEBIAN).sort() : [];
  const folders = [...versions.map((version) => join(DEBIAN, version, 'bin')), ...PATH];
  return findProgram('Postgres', 'postgres', folders, 'apt-get install postgresql');
}
export const findPostgres18 = () => findFromCondaForge('Postgres 18', 'postgres-18', 'postgres', 'postgresql=18');
export const findPgBouncer = () => findProgram('PgBouncer', 'pgbouncer', PATH, 'apt-get install pgbouncer');

/** Postgres and PgBouncer refuse to run as root. Under root they run as the user `postgres`, in a folder that it owns. */
function home(defer: Defer, cwd = newFolder(defer)) {
  if (process.getuid?.() !== 0) return { cwd };
  const [uid, gid] = ['-u', '-g'].map((flag) => Number(execFileSync('id', [flag, 'postgres'], { encoding: 'utf8' })));
  chownSync(cwd, uid, gid);
  return { cwd, uid, gid };
}

export interface PostgresOptions {
  /** Default: `findPostgres()`. */
  program?: string;
  /** An empty folder for the data and the WAL. Default: a new one. */
  folder?: string;
  settings?: Record<string, string | number>;
  /** Flags for `initdb`. Default: `--no-locale`. */
  initdb?: string[];
  /** Extra environment variables for the server. */
  env?: Record<string, string>;
  /** Lines of `pg_hba.conf`, which take precedence over the default lines. */
  logins?: string[];
  /** Turns TLS on. The server also trusts client certificates from this certificate's authority. */
  certificate?: Certificate;
}

/** Copies the certificate into `data`, since Postgres must own its key file. Returns the settings that turn TLS on. */
function installCertificate({ ca, cert, key }: Certificate, data: string) {
  const { uid, gid } = statSync(data);
  for (const [name, from] of Object.entries({ 'root.crt': ca, 'server.crt': cert, 'server.key': key })) {
    writeFileSync(join(data, name), readFileSync(from), { mode: 0o600 });
    chownSync(join(data, name), uid, gid);
  }
  return { ssl: 'on', ssl_ca_file: 'root.crt' };
}

/** Starts a server on which the user `postgres` needs no password, and every other user needs one. */
export async function startPostgres(defer: Defer, options: PostgresOptions = {}) {
  const { program = findPostgres(), settings, initdb = ['--no-locale'], env, logins = [], certificate } = options;
  const owner = home(defer, options.folder);
  const data = join(owner.cwd, 'data');
  const [port] = await freePorts(1);
  const init = ['-A', 'trust', '-U', 'postgres', '-E', 'UTF8', ...initdb, '--no-sync', data];
  await promisify(execFile)(join(dirname(program), 'initdb'), init, owner);
  const ours = ['host all,replication postgres 127.0.0.1/32 trust', 'host all all 127.0.0.1/32 md5'];
  writeFileSync(join(data, 'pg_hba.conf'), `${[...logins, ...ours].join('\n')}\n`);
  const tls = certificate && installCertificate(certificate, data);
  const all = {
    listen_addresses: '127.0.0.1',
    unix_socket_directories: '',
    max_connections: 300,
    ...tls,
    ...settings,
  };
  for (const [name, value] of Object.entries(all))
    appendFileSync(join(data, 'postgresql.conf'), `${name}='${value}'\n`);
  return runServer(defer, program, data, port, { ...owner, env: { ...process.env, ...env } });
}

/** Starts a server on a data folder that is ready, and returns its controls. */
async function runServer(defer: Defer, program: string, data: string, port: number, options: ProgramOptions) {
  let server: Program | undefined;

  /** Backends are not in the server's process group, so signal each. Suspend the server first, so it forks no more. */
  function signalAll(name: NodeJS.Signals) {
    if (!server || server.child.exitCode !== null) return;
    server.signal('SIGSTOP');
    signalEach([...childrenOf(server.pid), server.pid], name);
  }

  async function start() {
    server = startProgram(program, ['-D', data, '-p', String(port)], () => undefined, options);
    await server.printed(/ready to accept (read-only )?connections/);
  }

  async function kill() {
    signalAll('SIGKILL');
    await server?.closed;
    server = undefined;
  }

  // Stop with SIGQUIT, since SIGKILL would leak the server's shared memory.
  defer(() => {
    signalAll('SIGCONT');
    return server?.stop('SIGQUIT');
  });
  await start();
  const url = `postgres://postgres@127.0.0.1:${port}/postgres`;
  return {
    url,
    port,
    data,
    program: () => server,
    /** Runs one statement, on a connection of its own, and returns its rows. */
    async query(sql: string) {
      const client = await new pg.Client(url).on('error', () => undefined).connect();
      return (await client.query(sql).finally(() => client.end())).rows;
    },
    /** The server's log since its latest start. */
    log: () => server?.output.stderr ?? '',
    kill,
    /** Restarts on the same data and port. If the server is running, this kills it first. */
    restart: () => kill().then(start),
    /** Restarts as a standby with no primary, which stays read-only until `pg_promote()`. */
    async restartAsStandby() {
      await server?.stop('SIGINT');
      writeFileSync(join(data, 'standby.signal'), '');
      await start();
    },
    freeze: () => signalAll('SIGSTOP'),
    thaw: () => signalAll('SIGCONT'),
  };
}

export type Postgres = Awaited<ReturnType<typeof startPostgres>>;

export interface StandbyOptions {
  /** Default: a free one. */
  port?: number;
  /** The port that it streams from, such as a proxy's. Default: the primary's. */
  through?: number;
}

/** Starts a standby whose name is "standby", and resolves when it is streaming from the primary. */
export async function startStandby(
  defer: Defer,
  primary: Pick<Postgres, 'url' | 'port'>,
  options: StandbyOptions = {},
) {
  const { port = (await freePorts(1))[0], through = primary.port } = options;
  const program = findPostgres();
  const owner = home(defer);
  const data = join(owner.cwd, 'data');
  const copy = ['-d', primary.url, '-D', data, '--checkpoint=fast', '--no-sync', '--no-manifest'];
  await promisify(execFile)(join(dirname(program), 'pg_basebackup'), copy, owner);
  writeFileSync(join(data, 'standby.signal'), '');
  // This replaces whatever ALTER SYSTEM has set on the primary.
  writeFileSync(
    join(data, 'postgresql.auto.conf'),
    `primary_conninfo='host=127.0.0.1 port=${through} user=postgres application_name=standby'
wal_retrieve_retry_interval=100
`,
  );
  const standby = await runServer(defer, program, data, port, owner);
  await standby.program().printed(/started streaming WAL/);
  return standby;
}

/** Starts PgBouncer in transaction pooling mode. */
export async function startPgBouncer(defer: Defer, behind: Pick<Postgres, 'port'>, program = findPgBouncer()) {
  const owner = home(defer);
  const [port] = await freePorts(1);
  writeFileSync(join(owner.cwd, 'users.txt'), '"postgres" ""\n');
  const configure = (target: number) =>
    writeFileSync(
      join(owner.cwd, 'pgbouncer.ini'),
      `[databases]
postgres = host=127.0.0.1 port=${target}
* = host=127.0.0.1 port=${target}
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = ${port}
unix_socket_dir =
auth_type = trust
auth_file = users.txt
pool_mode = transaction
max_client_conn = 300
server_login_retry = 1
log_connections = 0
log_disconnections = 0
`,
    );
  configure(behind.port);
  const bouncer = startProgram(program, ['pgbouncer.ini'], defer, owner);
  await bouncer.printed(/process up/);
  return {
    url: `postgres://postgres@127.0.0.1:${port}/postgres`,
    port,
    /** Edits the configuration and reloads it. Clients stay connected. */
    pointAt(server: Pick<Postgres, 'port'>) {
      configure(server.port);
      bouncer.signal('SIGHUP');
    },
  };
}
