import { once } from 'node:events';
import { createServer, type IncomingMessage, type Server, type ServerResponse } from 'node:http';
import { createServer as createTlsServer } from 'node:https';
import type { AddressInfo } from 'node:net';
import { type Defer, ROOT, untilTestEnds } from '../rig/process.js';

export const TASKS = `${ROOT}/test/languages/tasks.ts`;

export interface Seen extends Pick<IncomingMessage, 'method' | 'url' | 'headers'> {
  body: Buffer;
  closed: boolean;
}

/** Listens on loopback until `defer` cleans up, and resolves to the port. */
export async function listen(server: Server, defer: Defer, port = 0) {
  await once(server.listen(port, '127.0.0.1'), 'listening');
  defer(() => server.close().closeAllConnections());
  return (server.address() as AddressInfo).port;
}

/** An HTTP service that records its requests, and answers as the test tells it to. */
export async function startService({ defer = untilTestEnds as Defer, port = 0, tls = undefined } = {}) {
  const service = {
    url: '',
    seen: [] as Seen[],
    answer: (response: ServerResponse): unknown => response.end('ok'),
    /** Forgets the requests so far. */
    will(answer: (response: ServerResponse) => unknown) {
      Object.assign(service, { answer, seen: [] });
    },
  };
  const listener = async (request: IncomingMessage, response: ServerResponse) => {
    const { method, url, headers } = request;
    const seen = { method, url, headers, body: Buffer.concat(await request.toArray()), closed: false };
    response.on('close', () => Object.assign(seen, { closed: true }));
    service.seen.push(seen);
    service.answer(response);
  };
  const server = tls ? createTlsServer(tls, listener) : createServer(listener);
  service.url = `${tls ? 'https' : 'http'}://127.0.0.1:${await listen(server, defer, port)}`;
  return service;
}
