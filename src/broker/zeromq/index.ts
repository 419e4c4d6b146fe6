/**
 * ZeroMQ, with no broker process. The first gateway to bind the URL's address is the hub, and every process connects to
 * it, that gateway too. Each gateway tries to bind before it connects, so another takes over when the hub has gone.
 */
import { messageOf, SetupError } from '../../protocol/errors.js';
import type { Connect } from '../broker.js';
import { findEndpoint } from './address.js';
import { Hub } from './hub.js';
import { NoHub, Peer } from './peer.js';

export const connect: Connect = async ({ url, namespace, gateway, onLost }) => {
  const endpoint = await findEndpoint(url);
  const { place } = endpoint;
  let hub: Hub | undefined;
  let taken = false;
  try {
    if (gateway) hub = await Hub.bind(endpoint, namespace, onLost);
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    taken = code === 'EADDRINUSE';
    // An address that is not this machine's is another gateway's.
    if (!taken && code !== 'EADDRNOTAVAIL') {
      throw new SetupError(`Cannot bind ZeroMQ to ${place} (${messageOf(error)}). Choose another port in --broker.`);
    }
  }

  const peer = await Peer.join(endpoint, namespace).catch((error: unknown) => {
    hub?.close();
    if (!(taken && error instanceof NoHub)) throw error;
    throw new SetupError(`${place} is taken, and not by a gateway that answers. Choose another port in --broker.`);
  });
  peer.whenLost(onLost);
  return {
    publish: (messages) => peer.publish(messages),
    subscribe: (consumer) => peer.subscribe(consumer),
    async close() {
      await peer.close();
      hub?.close();
    },
  };
};
