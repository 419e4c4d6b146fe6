/**
 * Reads a URL and the `PG` variables by libpq's names. The driver's own parser takes one host, ignores what it does not
 * know, and prints warnings. No message here has a value from the URL in it, since any of them could be a password.
 */
import { unescape as decode } from 'node:querystring';
import { SetupError } from '../../protocol/errors.js';
import { quote, suggest } from '../../protocol/suggest.js';

const URL_FORM =
  'Write it as postgres://USER:PASSWORD@HOST:5432/DATABASE, and percent-encode any of @ / ? # % in a password.';

interface Rule {
  variable?: string;
  /** The values that work. Default: any. */
  values?: string[];
  /** What to do in place of any other value. */
  fix?: string;
}

const TLS_VERSIONS = ['TLSv1', 'TLSv1.1', 'TLSv1.2', 'TLSv1.3'];
const SSL_MODES = ['disable', 'allow', 'prefer', 'require', 'verify-ca', 'verify-full', 'no-verify'];
const REMOVE = 'Remove it.';

const RULES = {
  host: { variable: 'PGHOST' },
  hostaddr: { variable: 'PGHOSTADDR' },
  port: { variable: 'PGPORT' },
  dbname: { variable: 'PGDATABASE' },
  user: { variable: 'PGUSER' },
  password: { variable: 'PGPASSWORD' },
  options: { variable: 'PGOPTIONS' },
  application_name: { variable: 'PGAPPNAME' },
  fallback_application_name: {},
  connect_timeout: { variable: 'PGCONNECT_TIMEOUT' },
  target_session_attrs: {
    variable: 'PGTARGETSESSIONATTRS',
    values: ['any', 'read-write', 'primary'],
    fix: 'Raincheck writes, so use read-write.',
  },
  channel_binding: { variable: 'PGCHANNELBINDING', values: ['disable', 'prefer', 'require'] },
  sslmode: { variable: 'PGSSLMODE', values: SSL_MODES },
  sslnegotiation: { variable: 'PGSSLNEGOTIATION', values: ['postgres', 'direct'] },
  sslrootcert: { variable: 'PGSSLROOTCERT' },
  sslcert: { variable: 'PGSSLCERT' },
  sslkey: { variable: 'PGSSLKEY' },
  sslpassword: {},
  sslcrl: { variable: 'PGSSLCRL' },
  sslcertmode: { variable: 'PGSSLCERTMODE', values: ['allow', 'disable'] },
  ssl_min_protocol_version: { variable: 'PGSSLMINPROTOCOLVERSION', values: TLS_VERSIONS },
  ssl_max_protocol_version: { variable: 'PGSSLMAXPROTOCOLVERSION', values: TLS_VERSIONS },
  requiressl: { variable: 'PGREQUIRESSL', values: ['0', '1'] },

  // Raincheck's own.
  wait: {
    values: ['connected', '0'],
    fix: 'Use connected or 0. To wait for some standbys only, set synchronous_standby_names.',
  },

  // The driver's own, and Prisma's.
  ssl: { values: ['true', '1', 'false', '0', ...SSL_MODES] },
  uselibpqcompat: { values: ['true', 'false'] },
  statement_timeout: {},
  lock_timeout: {},
  idle_in_transaction_session_timeout: {},
  query_timeout: {},
  sslaccept: { values: ['strict', 'accept_invalid_certs'] },

  // Ignoring these could connect to the wrong server, or less safely.
  sslsni: { variable: 'PGSSLSNI', values: ['1'], fix: REMOVE },
  gssencmode: { variable: 'PGGSSENCMODE', values: ['disable', 'prefer'], fix: 'Use sslmode=verify-full.' },
  sslcrldir: { variable: 'PGSSLCRLDIR', values: [], fix: 'Put the lists in one file, and give it as sslcrl.' },
  sslidentity: { values: [], fix: 'Give the certificate and its key as PEM files, in sslcert and sslkey.' },
  require_auth: { variable: 'PGREQUIREAUTH', values: [], fix: 'To insist on SCRAM, use channel_binding=require.' },
  requirepeer: { variable: 'PGREQUIREPEER', values: [], fix: REMOVE },
  service: { variable: 'PGSERVICE', values: [], fix: "Put the service's settings in --store." },
  passfile: { values: [], fix: 'Set PGPASSFILE.' },
  replication: { values: [], fix: REMOVE },
} satisfies Record<string, Rule>;

/** They tune a client's own pool, sockets or choice of tables, or label a URL. Raincheck's schema is its namespace. */
const IGNORED = [
  ...['client_encoding', 'keepalives', 'keepalives_idle', 'keepalives_interval', 'keepalives_count'],
  ...['tcp_user_timeout', 'load_balance_hosts', 'sslcompression', 'krbsrvname', 'gsslib', 'gssdelegation'],
  ...['min_protocol_version', 'max_protocol_version', 'pool', 'supa', 'workaround'],
  ...['schema', 'pgbouncer', 'connection_limit', 'pool_timeout', 'socket_timeout', 'statement_cache_size'],
  ...['max_connection_lifetime', 'max_idle_connection_lifetime', 'single_use_connections'],
];

type Name = keyof typeof RULES;
export type Parameters = Partial<Record<Name, string>>;

/** A parameter in the URL overrides its variable. An empty value counts as not given. */
export function readParameters(url: string, env: NodeJS.ProcessEnv): { inUrl: Parameters; all: Parameters } {
  const inUrl = parseUrl(url);
  const all: Parameters = {};
  for (const [name, rule] of Object.entries(RULES) as [Name, Rule][]) {
    const value = inUrl[name] ?? (rule.variable && env[rule.variable]);
    if (!value) continue;
    all[name] = value;
    const { values, fix } = rule;
    if (!values || values.includes(value)) continue;
    const source = inUrl[name] ? `${name} in --store` : rule.variable;
    const problem = values.length > 0 ? `The value of ${source} is not supported.` : `${source} is not supported.`;
    throw new SetupError(`${problem} ${fix ?? suggest(value, values)}`);
  }
  return { inUrl, all };
}

function parseUrl(url: string): Parameters {
  const parts = /^\w+:\/\/(?:([^/?#]*)@)?([^/?#]*)(?:\/([^?#]*))?(?:\?([^#]*))?(.*)$/s.exec(url.trim());
  if (!parts) throw notAUrl();
  const [, login = '', hosts = '', path = '', query = '', fragment = ''] = parts;
  // An unescaped / ? or # in a password would make its first part the host or port, and the rest the database.
  if ((path + query + fragment).includes('@')) throw new SetupError(`--store has an @ after its host. ${URL_FORM}`);
  const [user = '', ...password] = login.split(':');
  const given = Object.entries({ user, password: password.join(':'), ...splitHosts(hosts), dbname: path }).map(
    ([name, text]) => [name, decode(text)],
  );
  return Object.fromEntries([...given, ...parseQuery(query)].filter(([, value]) => value));
}

/** From `a:5432,[::1]` to the two lists that the parameters `host` and `port` take. */
function splitHosts(hosts: string): { host: string; port: string } {
  const pairs = hosts.split(',').map((each) => {
    const match = /^(?:\[([^\]]+)\]|([^:[\]]*))(?::(\d*))?$/.exec(each);
    if (!match) throw notAUrl();
    return { host: match[1] ?? match[2], port: match[3] };
  });
  const ports = pairs.map(({ port }) => port);
  return { host: pairs.map(({ host }) => host).join(), port: ports.some(Boolean) ? ports.join() : '' };
}

function parseQuery(query: string): [string, string][] {
  const entries = [...new URLSearchParams(query)];
  const at = entries.findIndex(([name]) => !Object.hasOwn(RULES, name) && !IGNORED.includes(name));
  const unknown = entries[at]?.[0];
  if (unknown === undefined) return entries;
  if (entries.slice(0, at).some(([name]) => name.endsWith('password'))) {
    throw new SetupError('--store has an unknown parameter after a password. Write an & in a password as %26.');
  }
  const hint = suggest(unknown, Object.keys(RULES));
  const fix = hint.startsWith('Did') ? hint : 'Remove it, or see docs/stores.md for those that work.';
  throw new SetupError(`--store has the unknown parameter ${quote(unknown)}. ${fix}`);
}

function notAUrl(): SetupError {
  return new SetupError(`--store is not a Postgres URL. ${URL_FORM}`);
}
