/** The servers that a URL names, how to connect to each, and which of them is in use. */
import { isIP } from 'node:net';
import type { ConnectionOptions } from 'node:tls';
import type pg from 'pg';
import { SetupError } from '../../protocol/errors.js';
import { PATIENCE_MS } from '../store.js';
import { type Parameters, readParameters } from './parameters.js';
import { tlsModeOf, tlsOptions } from './tls.js';

export interface Host {
  /** `host:port`. */
  place: string;
  /** The name to look up in the password file. */
  name: string;
  encrypted: boolean;
  mustBindChannel: boolean;
  /** If false, a read-only server is still used for reads. */
  mustBeWritable: boolean;
  connectTimeoutMs: number;
  config(): pg.ClientConfig;
}

/** Why each host failed. */
export class NoHost extends Error {
  constructor(readonly failures: { host: Host; error: unknown }[]) {
    super('no host could be used');
  }
}

export class Address {
  /** The host that took the latest connection. */
  current: Host;
  readonly #watchers = new Set<() => void>();

  constructor(
    readonly hosts: Host[],
    /** Which standbys to wait for: `connected`, `0`, or the default. */
    readonly wait?: string,
  ) {
    this.current = hosts[0] as Host;
  }

  /** Tries each host in turn, beginning with the current one, so that a dead host costs its timeout only once. */
  async connect<Client>(connectTo: (host: Host) => Promise<Client>): Promise<Client> {
    const failures: NoHost['failures'] = [];
    for (const host of new Set([this.current, ...this.hosts])) {
      try {
        const client = await connectTo(host);
        if (failures.length > 0) this.#moveTo(host);
        return client;
      } catch (error) {
        failures.push({ host, error });
      }
    }
    throw new NoHost(failures);
  }

  /** Calls `watcher` when another host becomes the current one. Returns a function that unsubscribes. */
  onMove(watcher: () => void): () => void {
    this.#watchers.add(watcher);
    return () => void this.#watchers.delete(watcher);
  }

  #moveTo(host: Host): void {
    if (host === this.current) return;
    this.current = host;
    for (const watcher of this.#watchers) watcher();
  }
}

export function addressOf(url: string, env: NodeJS.ProcessEnv = process.env): Address {
  const { inUrl, all } = readParameters(url, env);
  const mode = tlsModeOf(inUrl, all);
  const targets = targetsOf(all);
  // As in libpq, a Unix socket never has TLS.
  const tls = mode === 'disable' || targets.every(isSocket) ? undefined : tlsOptions(mode, inUrl, all);
  const connectTimeoutMs = 1000 * (wholeNumber(all, 'connect_timeout') ?? 0) || PATIENCE_MS;
  const shared = { ...sharedConfig(all), connectionTimeoutMillis: connectTimeoutMs };
  if (mode === 'disable' && all.sslnegotiation === 'direct') throw needsTls('sslnegotiation=direct');

  return new Address(
    targets.map((target): Host => {
      const { name, host, port } = target;
      const ssl = isSocket(target) ? undefined : tls;
      const mustBindChannel = all.channel_binding === 'require';
      if (mustBindChannel && !ssl) throw needsTls('channel_binding=require');
      // With hostaddr, the certificate is checked against the host name, not the address that is dialed.
      const identity: ConnectionOptions = isIP(name) ? { host: name } : { servername: name };
      return {
        place: `${isIP(host) === 6 ? `[${host}]` : host}:${port}`,
        name,
        encrypted: ssl !== undefined,
        mustBindChannel,
        mustBeWritable: targets.length > 1 || (all.target_session_attrs ?? 'any') !== 'any',
        connectTimeoutMs,
        config: () => ({
          ...{ ...shared, host, port },
          ssl: ssl ? { ...ssl(), ...identity } : false,
          sslnegotiation: ssl && all.sslnegotiation === 'direct' ? 'direct' : 'postgres',
          enableChannelBinding: ssl !== undefined && (all.channel_binding ?? 'disable') !== 'disable',
        }),
      };
    }),
    all.wait,
  );
}

interface Target {
  name: string;
  /** What is dialed: a name, an IP address, or the folder of a Unix socket. */
  host: string;
  port: number;
}

const isSocket = ({ host }: Target): boolean => host.startsWith('/');

function targetsOf(parameters: Parameters): Target[] {
  const [names = [], addresses = [], ports = []] = [parameters.host, parameters.hostaddr, parameters.port].map((list) =>
    list?.split(',').map((item) => item.trim()),
  );
  const count = names.length || addresses.length || 1;
  if (![0, count].includes(addresses.length) || addresses.some((address) => address && !isIP(address))) {
    throw new SetupError('hostaddr must have one IP address for each host. Check it, in --store or PGHOSTADDR.');
  }
  if (![0, 1, count].includes(ports.length) || !ports.every(isPort)) {
    throw new SetupError(
      'The port must be from 1 to 65535, with one for all hosts or one for each. Check it, in --store or PGPORT.',
    );
  }
  return Array.from({ length: count }, (_, at) => {
    const name = names[at] || addresses[at] || 'localhost';
    return { name, host: addresses[at] || name, port: Number(ports[ports.length > 1 ? at : 0] || 5432) };
  });
}

function isPort(text: string): boolean {
  return text === '' || (/^\d+$/.test(text) && Number(text) >= 1 && Number(text) <= 65_535);
}

function sharedConfig(parameters: Parameters): pg.ClientConfig {
  const { user, password, dbname, options, application_name, fallback_application_name = 'raincheck' } = parameters;
  return {
    ...{ user, password, database: dbname, options, application_name, fallback_application_name },
    statement_timeout: wholeNumber(parameters, 'statement_timeout'),
    lock_timeout: wholeNumber(parameters, 'lock_timeout'),
    idle_in_transaction_session_timeout: wholeNumber(parameters, 'idle_in_transaction_session_timeout'),
    query_timeout: wholeNumber(parameters, 'query_timeout'),
    keepAlive: true,
    keepAliveInitialDelayMillis: 10_000,
  };
}

function wholeNumber(parameters: Parameters, name: keyof Parameters & `${string}_timeout`): number | undefined {
  const text = parameters[name];
  if (text === undefined) return undefined;
  const [unit, digits] = name === 'connect_timeout' ? ['seconds', 6] : ['milliseconds', 9];
  // Any more would overflow a timer.
  if (/^\d+$/.test(text) && text.length <= digits) return Number(text);
  throw new SetupError(`${name} must be a whole number of ${unit}, with at most ${digits} digits.`);
}

function needsTls(setting: string): SetupError {
  return new SetupError(`${setting} needs TLS. Use sslmode=verify-full and a host name, or remove it.`);
}
