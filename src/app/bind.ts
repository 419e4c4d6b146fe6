import { once } from 'node:events';
import { type AddressInfo, isIPv6, type Server } from 'node:net';
import { messageOf, SetupError } from '../protocol/errors.js';
import type { ListenSettings } from './settings.js';

export type Address = Pick<ListenSettings, 'host' | 'port'>;

/** Resolves to the server's URL. `flag` is the one that set the port. */
export async function bind(server: Server, { host, port }: Address, flag: string): Promise<string> {
  const authority = isIPv6(host) ? `[${host}]` : host;
  server.listen({ host, port, backlog: 4096 });
  await once(server, 'listening').catch((error: NodeJS.ErrnoException) => {
    throw new SetupError(
      error.code === 'EADDRINUSE'
        ? `Port ${port} on ${host} is already in use. Stop what is using it, or choose another with ${flag}.`
        : `Cannot listen on ${authority}:${port} (${messageOf(error)}). Check --host and ${flag}.`,
    );
  });
  return `http://${authority}:${(server.address() as AddressInfo).port}`;
}
