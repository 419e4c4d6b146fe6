/** Reads a Redis URL. A mistyped password can land in any part of one, so no message repeats a value from it. */
import { SetupError } from '../../protocol/errors.js';
import { quote, suggest } from '../../protocol/suggest.js';

export interface Endpoint {
  host: string;
  port: number;
  /** The name that a cluster gives for a node, beside its address. */
  announcedName?: string | undefined;
}

export interface RedisAddress {
  topology: 'single' | 'sentinel' | 'cluster';
  tls: boolean;
  /** The server, the sentinels, or some nodes of the cluster. */
  endpoints: Endpoint[];
  /** The name by which the sentinels know the primary. */
  primary?: string;
  database: number;
  username?: string;
  password?: string;
  parameters: Record<string, string | undefined>;
}

const TLS_PARAMETERS = ['ca', 'cert', 'key', 'verify'];
const FORMS = {
  single: 'redis://[USER:PASSWORD@]HOST[:PORT][/DATABASE]',
  sentinel: 'redis+sentinel://[USER:PASSWORD@]HOST[:PORT],…/PRIMARY[/DATABASE]',
  cluster: 'redis+cluster://[USER:PASSWORD@]HOST[:PORT],…',
};
const PATHS = {
  single: /^(?:\/(?<database>\d{1,9})?)?$/,
  sentinel: /^\/(?<primary>[^/]+)(?:\/(?<database>\d{1,9})?)?$/,
  cluster: /^(?:\/0?)?$/,
};
const URL_PARTS = /^redis(s?)(?:\+(sentinel|cluster))?:\/\/(?:([^/?#]*)@)?([^/?#@]*)(\/[^?#@]*)?(?:\?([^#@]*))?$/;

/** `ownParameters` are the query parameters that the caller reads. Those for connecting are always allowed. */
export function parseAddress(url: string, ownParameters: string[]): RedisAddress {
  const [whole, secure, kind, credentials = '', hosts = '', path = '', query = ''] = URL_PARTS.exec(url) ?? [];
  const topology = (kind ?? /^rediss?\+(sentinel|cluster):/.exec(url)?.[1] ?? 'single') as RedisAddress['topology'];
  const malformed = (what: string): never => {
    throw new SetupError(
      `The Redis URL ${what}. Write it as ${FORMS[topology]}, and percent-encode any % / ? # & or @ in a password.`,
    );
  };
  const decode = (text: string): string => {
    try {
      return decodeURIComponent(text);
    } catch {
      return malformed('has a % that begins no escape');
    }
  };
  if (!whole) malformed('cannot be read');

  const endpoints = hosts
    .split(',')
    .map((text) => parseEndpoint(text, topology) ?? malformed('has a bad host or port'));
  if (topology === 'single' && endpoints.length > 1) malformed('has several hosts, but no +sentinel or +cluster');
  const { primary, database = '0' } = (PATHS[topology].exec(path) ?? malformed('has the wrong path')).groups ?? {};
  const [username, password] = splitAt(':', credentials).map((text) => decode(text) || undefined);
  if (username && !password) malformed('has a user but no password (a password alone comes after a colon)');
  const entries = query ? query.split('&').map((pair) => splitAt('=', pair).map(decode)) : [];
  const parameters = Object.fromEntries(entries);
  refuseUnknown(Object.keys(parameters), [
    ...ownParameters,
    ...(secure ? TLS_PARAMETERS : []),
    ...(topology === 'sentinel' ? ['sentinelUsername', 'sentinelPassword'] : []),
  ]);
  return {
    topology,
    tls: Boolean(secure),
    endpoints,
    primary: primary && decode(primary),
    database: Number(database),
    username,
    password,
    parameters,
  };
}

function splitAt(separator: string, text: string): string[] {
  const at = text.indexOf(separator);
  return at < 0 ? [text, ''] : [text.slice(0, at), text.slice(at + 1)];
}

function parseEndpoint(text: string, topology: RedisAddress['topology']): Endpoint | undefined {
  const [, name, ipv6, digits] = /^(?:([\w.-]+)|\[([\da-f:.]+)\])(?::(\d{1,5}))?$/i.exec(text) ?? [];
  const host = name ?? ipv6;
  const port = Number(digits ?? (topology === 'sentinel' ? 26379 : 6379));
  return host && port >= 1 && port <= 65535 ? { host, port } : undefined;
}

function refuseUnknown(given: string[], known: string[]): void {
  const at = given.findIndex((name) => !known.includes(name));
  const unknown = given[at];
  if (unknown === undefined) return;
  const mayBeSecret = given.slice(0, at).includes('sentinelPassword');
  const name = mayBeSecret ? 'after sentinelPassword (write an & in it as %26)' : quote(unknown);
  const advice = TLS_PARAMETERS.includes(unknown) ? 'For TLS, begin it with rediss.' : suggest(unknown, known);
  throw new SetupError(`The Redis URL has an unknown parameter ${name}. ${advice}`);
}

/** The hosts and ports, with no credentials, for use in messages. */
export function describeAddress({ endpoints }: RedisAddress): string {
  return endpoints.map(({ host, port }) => `${host.includes(':') ? `[${host}]` : host}:${port}`).join(',');
}
