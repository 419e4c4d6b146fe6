/** Starts each kind of broker behind a proxy that all gateways and workers share. */
import { startActivemq } from '../../../test/services/activemq.js';
import { startKafka } from '../../../test/services/kafka.js';
import { type Defer, freePorts } from '../../../test/services/program.js';
import { behindProxy, TcpProxy } from '../../../test/services/proxy.js';
import { startRabbitmq } from '../../../test/services/rabbitmq.js';
import { startRedis } from '../../../test/services/redis.js';
import type { Server } from './stores.js';

export interface BrokerSite {
  url: string;
  /** Set if the gateways use a different URL from the workers. */
  gatewayUrl?: string;
  link: TcpProxy;
  server?: Server;
  /** Restarts the broker with no data. */
  wipe?(): Promise<void>;
}

export type OpenBroker = (defer: Defer) => Promise<BrokerSite>;

export const rabbitmq: OpenBroker = async (defer) => {
  const server = await startRabbitmq(defer);
  return { ...(await behindProxy(defer, server.url)), server, wipe: server.comeBackEmpty };
};

export const activemq: OpenBroker = async (defer) => {
  const server = await startActivemq(defer);
  return { ...(await behindProxy(defer, server.url)), server, wipe: server.comeBackEmpty };
};

export const kafka: OpenBroker = async (defer) => {
  const link = await TcpProxy.open(defer);
  const server = await startKafka(defer, { advertisedPort: link.port });
  link.target = server.port;
  return { url: `kafka://127.0.0.1:${link.port}?partitions=4`, link, server, wipe: server.comeBackEmpty };
};

/** Redis pub/sub stores nothing, so every restart already wipes it. */
export const pubSub: OpenBroker = async (defer) => {
  const server = await startRedis(defer, { config: ['appendonly no'] });
  return { ...(await behindProxy(defer, server.url)), server };
};

/** ZeroMQ's hub runs inside a gateway, so pausing or killing that gateway pauses or wipes this broker. */
export const zeromq: OpenBroker = async (defer) => {
  const gatewayUrl = `zmq://127.0.0.1:${(await freePorts(1))[0]}`;
  return { ...(await behindProxy(defer, gatewayUrl)), gatewayUrl };
};
