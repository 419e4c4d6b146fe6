/**
 * Parses a URL with a list of hosts, which `URL` cannot. A mistyped password can end up in any part of the URL, so no
 * error message repeats a value from it.
 */
import { isIPv6 } from 'node:net';
import { SetupError } from '../protocol/errors.js';

export interface Host {
  /** An IPv6 address has no brackets. */
  host: string;
  port: number;
}

export interface UrlForm {
  title: string;
  /** The URL's syntax, for error messages. */
  usage: string;
  port: number;
  tlsPort: number;
}

export interface ServerUrl {
  /** Its scheme ends in `s`. */
  secure: boolean;
  login?: { user: string; password: string };
  hosts: Host[];
  /** Still percent-encoded, and without its first slash. */
  path: string;
  parameters: Record<string, string>;
}

const PARTS = /^(?<scheme>\w+):\/\/(?:(?<login>[^/?]*)@)?(?<hosts>[^/?]*)\/?(?<path>[^?]*)\??(?<query>.*)$/s;
const HOST = /^(?:(?<name>[\w.-]+)|\[(?<literal>.+)\])(?::(?<port>\d+)?)?$/;

export function parseServerUrl(text: string, form: UrlForm): ServerUrl {
  const { scheme, login, hosts, path = '', query = '' } = PARTS.exec(text.trim())?.groups ?? {};
  if (!scheme) throw malformed(form, 'cannot be read');
  // An @ after the hosts means that a password was cut short, and that its first part is now a port.
  if (text.includes('#') || `${path}${query}`.includes('@')) throw malformed(form, 'has an @ or # out of place');
  if (hosts?.endsWith(':') && path.startsWith('/')) throw malformed(form, 'has a bad host or port');
  if (!hosts) throw malformed(form, 'has no host');
  if (/^[^@]*@.*,/.test(login ?? '')) throw malformed(form, 'has a login for each host, and takes one for them all');
  const secure = scheme.endsWith('s');
  return {
    secure,
    login: parseLogin(login ?? '', form),
    hosts: hosts.split(',').map((each) => parseHost(each.trim(), secure ? form.tlsPort : form.port, form)),
    path,
    // A + in a file's path is not a space.
    parameters: Object.fromEntries(new URLSearchParams(query.replaceAll('+', '%2B'))),
  };
}

export function hostAndPort({ host, port }: Host): string {
  return `${isIPv6(host) ? `[${host}]` : host}:${port}`;
}

export function malformed({ title, usage }: UrlForm, what: string): SetupError {
  return new SetupError(
    `The ${title} URL ${what}. Write it as ${usage}, and percent-encode any % / ? # or @ in a part.`,
  );
}

function parseHost(text: string, defaultPort: number, form: UrlForm): Host {
  const { name, literal = '', port = defaultPort } = HOST.exec(text)?.groups ?? {};
  if (!(name || isIPv6(literal)) || Number(port) < 1 || Number(port) > 65_535) {
    throw malformed(form, 'has a bad host or port');
  }
  return { host: name ?? literal, port: Number(port) };
}

function parseLogin(text: string, form: UrlForm): ServerUrl['login'] {
  const [user = '', ...rest] = text.split(':');
  const password = rest.join(':');
  if (!text) return undefined;
  if (!user && !password) throw malformed(form, 'has an empty user and password');
  try {
    return { user: decodeURIComponent(user), password: decodeURIComponent(password) };
  } catch {
    throw malformed(form, 'has a % that begins no escape');
  }
}
