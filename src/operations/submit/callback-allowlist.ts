/** Which addresses a caller may make this server connect to: public ones, and those of `--callback-allow`. */
import type { LookupAddress } from 'node:dns';
import { lookup } from 'node:dns/promises';
import ipaddr, { type IPv4, type IPv6 } from 'ipaddr.js';
import { SetupError } from '../../protocol/errors.js';
import { quote } from '../../protocol/suggest.js';

export class CallbackNotAllowed extends Error {}

export class CallbackAllowlist {
  readonly #names = new Set<string>();
  readonly #ranges: [IPv4 | IPv6, number][] = [];

  constructor(allowed: string[]) {
    for (const entry of allowed.map(normalizeHost)) {
      if (ipaddr.isValidCIDR(entry)) this.#ranges.push(ipaddr.parseCIDR(entry));
      else if (ipaddr.isValid(entry))
        this.#ranges.push([ipaddr.process(entry), 8 * ipaddr.process(entry).toByteArray().length]);
      else if (/^[\w.-]+$/.test(entry)) this.#names.add(entry);
      else {
        const form = 'host names, addresses and ranges such as 10.0.0.0/8, with no scheme or port';
        throw new SetupError(`--callback-allow takes ${form}, not ${quote(entry)}.`);
      }
    }
  }

  allows(address: string): boolean {
    const ip = ipaddr.process(address);
    if (this.#ranges.some((range) => range[0].kind() === ip.kind() && ip.match(range))) return true;
    // All public IPv6 is in 2000::/3. Outside it are old IPv4-in-IPv6 forms, which ipaddr.js also calls unicast.
    return ip.range() === 'unicast' && (ip.kind() === 'ipv4' || ip.match(ipaddr.parseCIDR('2000::/3')));
  }

  /** Returns the host's allowed addresses. Connect to these, since a second DNS lookup could return others. */
  async resolve(hostname: string): Promise<LookupAddress[]> {
    const host = normalizeHost(hostname);
    const found = await lookup(host, { all: true });
    const usable = this.#names.has(host) ? found : found.filter(({ address }) => this.allows(address));
    if (usable.length > 0) return usable;
    const fix = 'Use a public one, or have the server started with --callback-allow.';
    throw new CallbackNotAllowed(`The callback's host ${quote(host)} has a private or loopback address. ${fix}`);
  }
}

function normalizeHost(host: string): string {
  return host.toLowerCase().replace(/^\[(.*)\]$/, '$1');
}
