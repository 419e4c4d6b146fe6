import { isIP, SocketAddress } from 'node:net';

/** One of the parts of a line that come before its request, or after its response size. */
export interface Field {
  /** Such as `before:1` or `after:3`. */
  name: string;
  /** Unset where the server had nothing to write. */
  text: string | undefined;
  address?: Address;
}

export interface Address {
  ip: string;
  isPublic: boolean;
  port?: number;
}

/** Several times what any proxy's layout has. */
const MOST_FIELDS = 100;
/** Made once, since they are looked up for every line. */
const NAMES = { before: namesOf('before'), after: namesOf('after') };
/** Quotes and brackets hold spaces, and a comma carries a field on to the next word. */
const FIELD = /(?:"[^"\\]*(?:\\.[^"\\]*)*(?:"|$)|\[[^\]]*(?:\]|$)|,\s*|[^\s",[]+|")+/gs;
const NOTHING = /^"?(?:-|unknown)?"?$/;
/** Rules out the time, URLs and user agents quickly. */
const LIKE_ADDRESS = /^[^/]*?(?:\d\.\d{1,3}\.\d{1,3}\.\d|:[\da-f]{0,4}:)/i;
/** A Forwarded header's parameters come in any order, and `by=` is the proxy. */
const FORWARDED_FOR = /\bfor=([^;]*)/i;
/** A label, such as `xff=` or `X-Real-IP: `, and then parentheses, and quotes as servers escape them. */
const WRAPPING = /^[\s"]*(?:[\w-]+=|[a-z][\w.-]*:(?=\s|\d+\.))|\\x22|[\\"()]|;.*/gis;
/** Brackets around a list, or around a label and its address, as in `[Client 192.0.2.1]`. */
const BRACKETED = /^\[(?:[a-z-]+:? )?([^\]]*)\]$/i;
const WITH_PORT = /^(?:\[(.+)\](?::(\d+))?|(.+):(\d+))$/;
const PRIVATE =
  /^(?:(?:0|10|127|169\.254|192\.168|172\.(?:1[6-9]|2\d|3[01])|100\.(?:6[4-9]|[7-9]\d|1[01]\d|12[0-7]))\.|::1?$|f[cde][\da-f]{2}:)/;

export function fieldsOf(side: 'before' | 'after', part: string): Field[] {
  return (part.match(FIELD) ?? []).slice(0, MOST_FIELDS).map((text, at) => ({
    name: NAMES[side][at] as string,
    text: NOTHING.test(text) ? undefined : text,
    address: LIKE_ADDRESS.test(text) ? clientIn(text) : undefined,
  }));
}

function namesOf(side: string): string[] {
  return Array.from({ length: MOST_FIELDS }, (_, at) => `${side}:${at + 1}`);
}

export function isPrivate(ip: string): boolean {
  return PRIVATE.test(ip);
}

/** A forwarded list begins with the client, unless a proxy in the client's own network put a private address first. */
function clientIn(text: string): Address | undefined {
  if (isIP(text)) return addressOf(text);
  // A line that was cut short may end inside an address.
  if (text.startsWith('"') && !text.endsWith('"')) return undefined;
  const addresses = text.replace(BRACKETED, '$1').split(',').flatMap(addressesIn);
  return addresses.find(({ isPublic }) => isPublic) ?? addresses[0];
}

/** None if the entry has other words too, as a user agent does. */
function addressesIn(entry: string): Address[] {
  const bare = (FORWARDED_FOR.exec(entry)?.[1] ?? entry).replace(WRAPPING, '').trim();
  const addresses = bare.split(/[\s|]+/).map(addressOf);
  return addresses.every((address) => address !== undefined) ? addresses : [];
}

function addressOf(text: string): Address | undefined {
  const parts = isIP(text) ? undefined : WITH_PORT.exec(text);
  const [host, port] = parts ? [parts[1] ?? parts[3] ?? '', parts[2] ?? parts[4]] : [text];
  if (!isIP(host)) return undefined;
  const ip = canonicalIp(host);
  return { ip, isPublic: !isPrivate(ip), port: port === undefined ? undefined : Number(port) };
}

function canonicalIp(ip: string): string {
  if (!ip.includes(':')) return ip;
  const { address } = new SocketAddress({ address: ip.replace(/%.*/, ''), family: 'ipv6' });
  // A dual-stack listener logs an IPv4 client as ::ffff:192.0.2.1.
  return address.replace(/^::ffff:(?=\d+\.)/, '');
}
