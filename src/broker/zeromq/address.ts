import { lookup } from 'node:dns/promises';
import { SetupError } from '../../protocol/errors.js';

export interface Endpoint {
  /** As the URL has it, for messages. */
  place: string;
  bindTo: string;
  connectTo: string;
  ipv6: boolean;
}

const LOOPBACK_FOR: Record<string, string> = { '0.0.0.0': '127.0.0.1', '::': '::1' };

export function parseEndpoint(url: string): { place: string; host: string; port: number } {
  const [, place, name, literal, port] = /^zmq:\/\/((?:([\w.-]+)|\[([\da-f:.]+)\]):(\d{1,5}))\/?$/i.exec(url) ?? [];
  if (!place || Number(port) < 1 || Number(port) > 65535) {
    throw new SetupError(
      'Write the ZeroMQ URL as zmq://HOST:PORT, with the address of a gateway. It takes no password or parameters.',
    );
  }
  return { place, host: (name ?? literal) as string, port: Number(port) };
}

/** ZeroMQ cannot bind to a name, so names are looked up here, afresh for each connection. */
export async function findEndpoint(url: string): Promise<Endpoint> {
  const { place, host, port } = parseEndpoint(url);
  const found = await lookup(host, { all: true });
  const { address, family } = found.find((each) => each.family === 4) ?? (found[0] as (typeof found)[number]);
  const tcp = (ip: string): string => `tcp://${family === 6 ? `[${ip}]` : ip}:${port}`;
  return { place, bindTo: tcp(address), connectTo: tcp(LOOPBACK_FOR[address] ?? address), ipv6: family === 6 };
}
