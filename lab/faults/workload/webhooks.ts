/** The receiver of webhooks. It refuses some calls, which must then come again. */
import { once } from 'node:events';
import { createServer, type IncomingMessage } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { Webhook } from 'standardwebhooks';
import type { Operation } from '../../../src/protocol/wire.js';
import type { Defer } from '../../../test/services/program.js';
import type { Random } from '../random.js';
import { TENANTS } from '../settings.js';
import { type Calls, observedIn } from './calls.js';

/** Resolves to its URL. */
export async function receiveWebhooks(calls: Calls, random: Random, defer: Defer): Promise<string> {
  const verifiers = new Map<string, Webhook>();
  for (const tenant of TENANTS)
    verifiers.set(tenant, new Webhook((await calls.as(tenant).read<{ secret: string }>('/v1/webhook-secret')).secret));
  const refused = new Set<string>();

  async function receive(request: IncomingMessage): Promise<number> {
    const body = await text(request);
    const { data }: { data: Operation } = JSON.parse(body);
    const {
      'webhook-id': call,
      'webhook-timestamp': time,
      'webhook-signature': signature,
    } = request.headers as Record<string, string>;
    // `verify` would also refuse the time, since faults move the gateways' clocks.
    const signedFor = TENANTS.find(
      (tenant) => verifiers.get(tenant)?.sign(call, new Date(1000 * Number(time)), body) === signature,
    );
    const taken = refused.has(call) || random.chance(0.9);
    if (!taken) refused.add(call);
    calls.record({ type: 'hook', id: data.id, state: data.status, call, signedFor, taken });
    calls.record({ type: 'seen', id: data.id, sent: 0, ...observedIn(data) });
    return taken ? 204 : 500;
  }

  const server = createServer(async (request, response) =>
    response.writeHead(await receive(request).catch(() => 400)).end(),
  );
  await once(server.listen(0, '127.0.0.1'), 'listening');
  defer(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}/`;
}
