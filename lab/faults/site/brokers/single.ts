/** Starts each kind of broker behind a proxy that all gateways and workers share. */
import { startActivemq } from '../../../../test/services/activemq.js';
import { startKafka } from '../../../../test/services/kafka.js';
import { freePorts } from '../../../../test/services/program.js';
import { behindProxy, TcpProxy } from '../../../../test/services/proxy.js';
import { startRabbitmq } from '../../../../test/services/rabbitmq.js';
import { startRedis } from '../../../../test/services/redis.js';
import { atOnce, type FaultKind, type Server, serverFaults } from '../../fault.js';
import type { OpenBroker } from './broker.js';

const faultsOf = (server: Server & { comeBackEmpty(): Promise<void> }): FaultKind[] => [
  ...serverFaults('broker', server, 0.7),
  ['broker wiped', 0.7, atOnce(server.comeBackEmpty)],
];

export const rabbitmq: OpenBroker = async (defer) => {
  const server = await startRabbitmq(defer);
  return { ...(await behindProxy(defer, server.url)), faults: faultsOf(server) };
};

export const activemq: OpenBroker = async (defer) => {
  const server = await startActivemq(defer);
  return { ...(await behindProxy(defer, server.url)), faults: faultsOf(server) };
};

export const kafka: OpenBroker = async (defer) => {
  const link = await TcpProxy.open(defer);
  const server = await startKafka(defer, { advertisedPort: link.port });
  link.target = server.port;
  return { url: `kafka://127.0.0.1:${link.port}?partitions=4`, link, faults: faultsOf(server) };
};

/** Redis pub/sub stores nothing, so every restart already wipes it. */
export const pubSub: OpenBroker = async (defer) => {
  const server = await startRedis(defer, { config: ['appendonly no'] });
  return { ...(await behindProxy(defer, server.url)), faults: serverFaults('broker', server, 0.7) };
};

/** ZeroMQ's hub runs inside a gateway, so pausing or killing that gateway pauses or wipes this broker. */
export const zeromq: OpenBroker = async (defer) => {
  const gatewayUrl = `zmq://127.0.0.1:${(await freePorts(1))[0]}`;
  return { ...(await behindProxy(defer, gatewayUrl)), gatewayUrl, faults: [] };
};
