/** Each broker, behind one proxy that all share. */
import { startActivemq } from '../../../test/services/activemq.js';
import { startKafka } from '../../../test/services/kafka.js';
import { type Defer, freePorts } from '../../../test/services/program.js';
import { startRabbitmq } from '../../../test/services/rabbitmq.js';
import { startRedis } from '../../../test/services/redis.js';
import { TcpProxy } from './proxy.js';
import type { Server } from './stores.js';

export interface BrokerSite {
  url: string;
  /** Where the gateways use another. */
  gatewayUrl?: string;
  link: TcpProxy;
  server?: Server;
  /** Restarts it with nothing. */
  wipe?(): Promise<void>;
}

export type OpenBroker = (defer: Defer) => Promise<BrokerSite>;

export const rabbitmq: OpenBroker = async (defer) => {
  const server = await startRabbitmq(defer);
  const link = await TcpProxy.open(defer, server.port);
  return { url: `amqp://127.0.0.1:${link.port}`, link, server, wipe: server.comeBackEmpty };
};

export const activemq: OpenBroker = async (defer) => {
  const server = await startActivemq(defer);
  const link = await TcpProxy.open(defer, server.port);
  return { url: `activemq://127.0.0.1:${link.port}`, link, server, wipe: () => server.restart({ empty: true }) };
};

export const kafka: OpenBroker = async (defer) => {
  const link = await TcpProxy.open(defer);
  const server = await startKafka(defer, { advertisedPort: link.port });
  link.target = server.port;
  return { url: `kafka://127.0.0.1:${link.port}?partitions=4`, link, server, wipe: server.comeBackEmpty };
};

/** It keeps nothing, so each restart is a wipe. */
export const pubSub: OpenBroker = async (defer) => {
  const server = await startRedis(defer, { config: ['appendonly no'] });
  const link = await TcpProxy.open(defer, server.port);
  return { url: `redis://127.0.0.1:${link.port}`, link, server };
};

/** A gateway is the hub, so it is the gateways' faults that freeze and wipe it. */
export const zeromq: OpenBroker = async (defer) => {
  const [port] = await freePorts(1);
  const link = await TcpProxy.open(defer, port);
  return { url: `zmq://127.0.0.1:${link.port}`, gatewayUrl: `zmq://127.0.0.1:${port}`, link };
};
